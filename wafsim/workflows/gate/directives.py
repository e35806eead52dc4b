"""Where the SecLang directives of a gate's two sides stand, which a run does not keep."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineSpec
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.effective import effective_rules
from wafsim.seclang.syntax import NOWHERE, Directive
from wafsim.workflows.stored.definitions import Definitions

_ACT_ON_RULES = ("SecRuleRemove", "SecRuleUpdate", "SecDefaultAction")


class Directives:
    """Those of one side. `load` reads its files again, and is called only if a place is needed."""

    def __init__(
        self,
        definitions: Definitions,
        other: Definitions,
        load: Callable[[], EngineSpec],
        shown: Callable[[str], str] = str,
    ) -> None:
        self._definitions, self._load, self._shown = definitions, load, shown
        self.dialect = definitions.ruleset.dialect
        shared = set(_directives(other))
        self._own = [
            each
            for each in dict.fromkeys(_directives(definitions))
            if each.name.startswith(_ACT_ON_RULES) and each not in shared
        ]

    def acting_on(self, rule: str) -> Iterator[Directive]:
        """Those that only this side has, and that remove or alter the rule."""
        definitions = self._definitions
        effective = definitions.rules.get(rule) or definitions.switched_off.get(rule)
        if effective is None or not self._own:
            return
        written = effective.rule
        alone = effective_rules(replace(definitions.ruleset, statements=(written,)))
        for each in self._own:
            both = (each, written) if each.name == "SecDefaultAction" else (written, each)
            if effective_rules(replace(definitions.ruleset, statements=both)) != alone:
                yield each

    def place_of(self, directive: Directive) -> Position:
        return self._places.get(directive, NOWHERE)

    def place_of_setting(self, name: str) -> Position:
        """The last one wins."""
        return self._places.get(name, NOWHERE)

    @cached_property
    def _places(self) -> dict[Directive | str, Position]:
        try:
            spec = self._load()
        except WafsimError:
            return {}
        if not isinstance(spec, NativeSpec):
            return {}
        files = set(map(str, spec.files))
        # A directive from no file is one that wafsim added.
        return {
            key: replace(each.position, file=self._shown(each.position.file))
            for each in spec.ruleset.statements
            if isinstance(each, Directive) and each.position.file in files
            for key in (each, each.name)
        }


def _directives(definitions: Definitions) -> Iterator[Directive]:
    return (each for each in definitions.ruleset.statements if isinstance(each, Directive))
