"""Each rule's time in one request, unpacked only if it is read: a run keeps few of them."""

from array import array
from collections.abc import ItemsView, Iterator, Mapping, Sequence
from functools import cached_property


class PackedTimes(Mapping[str, int]):
    """`rules` holds indexes into `rule_ids` as 32-bit numbers, and `times` 64-bit ones."""

    def __init__(self, rule_ids: Sequence[str], rules: bytes, times: bytes) -> None:
        self._packed = rule_ids, rules, times

    @cached_property
    def _times(self) -> dict[str, int]:
        rule_ids, rules, times = self._packed
        names = map(rule_ids.__getitem__, array("i", rules))
        return dict(zip(names, array("q", times), strict=True))

    def items(self) -> ItemsView[str, int]:
        return self._times.items()

    def __getitem__(self, rule: str) -> int:
        return self._times[rule]

    def __iter__(self) -> Iterator[str]:
        return iter(self._times)

    def __len__(self) -> int:
        return len(self._times)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return PackedTimes, self._packed
