"""The transformations of many links, merged so that no step is done twice on the same bytes."""

from collections.abc import Mapping

from wafsim.engines.native.fast.alphabet import Kinds, kinds_of
from wafsim.engines.native.fast.memory import Memory
from wafsim.engines.native.transformations import TRIGGERS, Transformation

Chain = tuple[tuple[str, Transformation], ...]
_Next = tuple[int, list[tuple[Transformation, "Chains"]]]

_KINDS = {name: kinds_of(triggers) for name, triggers in TRIGGERS.items()}
_TRIGGERED = [
    frozenset(name for name, triggers in _KINDS.items() if kind in triggers) for kind in range(256)
]
_CHAIN_BYTES = 100
_CAN_IDLE = frozenset(TRIGGERS)


def idle_steps(kinds: Kinds) -> frozenset[str]:
    """The transformations that cannot change a value with these kinds of byte."""
    return _CAN_IDLE.difference(*map(_TRIGGERED.__getitem__, kinds))


class Chains(dict[frozenset[str], _Next]):
    """What is left to do to one form of a value. `ends` has the watches at each chain's end.

    By the form's idle steps, it gives the watches that test this form, and each next step with
    what is left after it.
    """

    __slots__ = ("_ends", "_known", "_memory")

    def __init__(
        self, ends: Mapping[Chain, int], known: dict[object, "Chains"], memory: Memory
    ) -> None:
        self._ends, self._known, self._memory = ends, known, memory

    def __missing__(self, idle: frozenset[str]) -> _Next:
        here, rests = 0, dict[Transformation, dict[Chain, int]]()
        for chain, watches in self._ends.items():
            at = next((at for at, (name, _) in enumerate(chain) if name not in idle), None)
            if at is None:
                here |= watches
            else:
                rest = rests.setdefault(chain[at][1], {})
                rest[chain[at + 1 :]] = rest.get(chain[at + 1 :], 0) | watches
        known = self._known
        self._memory.take(_CHAIN_BYTES * len(self._ends))
        steps = [
            (step, known.setdefault(frozenset(rest.items()), Chains(rest, known, self._memory)))
            for step, rest in rests.items()
        ]
        self[idle] = here, steps
        return here, steps
