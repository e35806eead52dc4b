"""Everything that one exchange has, and gains, on its way through the rules."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wafsim.engines.native.fields import Fields, Store
from wafsim.engines.native.persistent import OpenCollection, Persistence
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import MAX_LIMITS_PER_REQUEST, LimitHit, Match
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.settings import Settings

if TYPE_CHECKING:
    from lxml.etree import _ElementTree

    from wafsim.engines.native.targets import RuntimeExclusion


@dataclass(slots=True)
class Transaction:
    """`settings` is this exchange's own copy, which `ctl` may change. Rules go by their index."""

    exchange: Exchange
    dialect: Dialect
    settings: Settings
    persistence: Persistence
    now: float
    tx: Store
    environment: Store
    scalars: dict[str, bytes] = field(default_factory=dict)
    collections: dict[str, Fields] = field(default_factory=dict)
    stores: dict[str, OpenCollection] = field(default_factory=dict)
    record_keys: dict[str, bytes] = field(default_factory=dict)
    xml: "_ElementTree | None" = None
    xml_is_well_formed: bool = False
    arguments_size: int = 0
    forces_body_variable: bool = False
    document_parser: bytes | None = None

    removed_rules: set[int] = field(default_factory=set)
    exclusions: "dict[int | None, tuple[RuntimeExclusion, ...]]" = field(default_factory=dict)
    skip_count: int = 0
    skip_marker: str | None = None
    allowed_through_phase: int = -1
    interrupted: bool = False

    rule_fields: Fields | None = None
    script_inputs: Iterable[bytes] = ()
    scores_added: dict[bytes, int] = field(default_factory=dict)
    blocked: bool = False
    blocking_rule: str | None = None
    matched_rules: list[str] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    limits: dict[LimitHit, None] = field(default_factory=dict)

    def fields(self, name: str) -> Fields:
        found = self.collections.get(name)
        if found is None:
            found = self.collections[name] = Fields(name, self.dialect.hash_table_order)
        return found

    def add_named(self, name: str, pairs: Sequence[tuple[bytes, bytes]]) -> None:
        """Adds to a collection and to its `_NAMES` twin."""
        if pairs:
            values, names = self.fields(name), self.fields(name + "_NAMES")
            values.entries += [(values.prefix + key, value) for key, value in pairs]
            names.entries += [(names.prefix + key, key) for key, _ in pairs]

    def store(self, name: str) -> Store | None:
        if name == "TX":
            return self.tx
        if name not in self.stores and not self.dialect.collections_need_initcol:
            self.open_store(name, b"")
        return self.stores.get(name)

    def open_store(self, name: str, key: bytes) -> None:
        if self.dialect.record_in_variable_name:
            # As a part of the variables' names, the key ignores case like them.
            self.record_keys[name], key = key, key.lower()
        current = self.stores.get(name)
        if current and (self.dialect.collections_need_initcol or current.address[1] == key):
            return
        if current and current.changed:
            # It must still be saved, under a name that no rule reads.
            self.stores[repr(current.address)] = current
        set_aside = self.stores.pop(repr((name, key)), None)
        self.stores[name] = set_aside or self.persistence.open((name, key), self.now)
        if self.dialect.collections_need_initcol:
            self.stores[name].add_bookkeeping(self.now)

    def hit_limit(self, kind: str, rule: str | None = None, variable: bytes | None = None) -> None:
        if len(self.limits) < MAX_LIMITS_PER_REQUEST:
            self.limits[LimitHit(kind, rule, variable)] = None

    def block(self, rule: str | None) -> None:
        """Under DetectionOnly the verdict is recorded and the exchange goes on."""
        if self.settings.rule_engine == "Off":
            return
        if not self.blocked:
            self.blocked, self.blocking_rule = True, rule
        self.interrupted = self.settings.rule_engine == "On"


Effect = Callable[[Transaction], object]
