"""Runs of rules that have nothing to say about a request, and what each run comes to.

Set-up, paranoia skips and the sums of scores depend on a few keys of TX, and a watched rule that
no value hits does nothing. So a run of such rules is evaluated once for each state of those keys.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from wafsim.engines.native.fast.memory import Memory
from wafsim.engines.native.fields import FIRST_BUCKETS, Entry

_STRETCH_BYTES = 2000


@dataclass(slots=True)
class Stretch:
    """`end` is the position of the next rule that is due. `remembered` has the matches that go to
    MATCHED_VAR, in groups; between two groups they are forgotten.
    """

    end: int = 0
    writes: dict[bytes, Entry] = field(default_factory=dict)
    matched_rules: list[str] = field(default_factory=list)
    remembered: list[list[Entry]] = field(default_factory=lambda: [[]])
    skip_count: int = 0
    skip_marker: str | None = None

    def drop_traceless(self, keeps_last_match: bool) -> None:
        """A forgotten group leaves a trace only if it made the table grow."""
        first, *later = self.remembered
        middle = [group for group in later[:-1] if group]
        last_match = middle[-1] if keeps_last_match and middle and not later[-1] else None
        kept = [group for group in middle if len(group) > FIRST_BUCKETS or group is last_match]
        self.remembered = [first, *kept, *later[-1:]]


class Stretches:
    """A `place` is where a stretch starts, with all but TX that decides its course."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._places: dict[object, tuple[tuple[bytes, ...], dict[object, Stretch]]] = {}
        memory.holds(self._places)

    def find(self, place: object, tx: dict[bytes, Entry]) -> Stretch | None:
        known = self._places.get(place)
        return known[1].get(tuple(map(tx.get, known[0]))) if known else None

    def keep(
        self, place: object, keys: Iterable[bytes], tx: dict[bytes, Entry], stretch: Stretch
    ) -> None:
        """`tx` is as it was at the start, and `keys` are those that were read or written."""
        known = self._places.get(place, ((), {}))
        if more := set(keys).difference(known[0]):
            known = (*known[0], *more), {}
        state = tuple(map(tx.get, known[0]))
        entries = (*filter(None, state), *stretch.writes.values())
        self._memory.take(_STRETCH_BYTES + sum(len(value) + 100 for _, value in entries))
        known[1][state] = stretch
        self._places[place] = known
