"""Lines that a replay can read, but that keep the chosen version from starting."""

from collections.abc import Iterable, Iterator

from wafsim.model.errors import Position
from wafsim.seclang.dialect import V3_RELEASE
from wafsim.seclang.refusals import refused_in_directive, refused_in_link
from wafsim.seclang.syntax import Directive, Rule
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source

_RELEASES = {"v3": f"libmodsecurity {V3_RELEASE}", "v2": "ModSecurity 2.9.7"}
# The check of exclusions tells of these.
_EXCLUSION = "ctl:ruleRemove"


def refused_lines(source: Source) -> Iterator[Finding]:
    def finding(parts: Iterable[str], position: Position, rule: str) -> Iterator[Finding]:
        if named := [each for each in dict.fromkeys(parts) if not each.startswith(_EXCLUSION)]:
            message = f"{_RELEASES[source.dialect.name]} refuses to load {' and '.join(named)}."
            yield Finding.at(position, rule, "does-not-load", message)

    for each in (*source.statements, *source.scoped):
        if isinstance(each, Directive):
            yield from finding(refused_in_directive(each, source.dialect), each.position, "")
        elif isinstance(each, Rule):
            for link in each.links:
                yield from finding(refused_in_link(link, source.dialect), link.position, each.id)
