"""Exclusions that only one version of ModSecurity carries out as they are written."""

from collections.abc import Iterator

from wafsim.seclang.dialect import V2, V3, Dialect
from wafsim.seclang.finder import PATTERN_MARK
from wafsim.seclang.vocabulary import V2_ONLY_CONTROLS, VARIABLES
from wafsim.workflows.linting.exclusions import Exclusion, Selections, exclusions_of
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.source import Source

_VERSIONS = {V3: "ModSecurity 3", V2: "ModSecurity 2"}

# The version in which it works, if any; what it names; and what goes wrong in the other.
_Difference = tuple[Dialect | None, str, str]


def exclusions_of_one_dialect(source: Source) -> Iterator[Finding]:
    selections = Selections(source.rules, source.dialect)
    exclusions = list(exclusions_of(source))
    controls = {(each.owner, each.value) for each in exclusions}
    for exclusion in exclusions:
        if exclusion.by == "ById":
            by_selection = _of_ids(exclusion, selections, source)
        else:
            by_selection = _of_texts(exclusion, selections)
        for works_in, selector, cause in (*_of_syntax(exclusion, controls), *by_selection):
            verdict = f"works in {_VERSIONS[works_in]} only" if works_in else "does not work"
            severity: Severity = "warning" if works_in is source.dialect else "error"
            message = f"{exclusion.title} {verdict}: {cause}."
            yield exclusion.finding(selector, "exclusion-dialect", message, severity)


def _of_syntax(exclusion: Exclusion, controls: set[tuple[str, str]]) -> Iterator[_Difference]:
    selector = "".join(exclusion.selectors()[:1])
    if exclusion.name in V2_ONLY_CONTROLS:
        yield V2, selector, "version 3 refuses to load it"
    elif exclusion.directive:
        if exclusion.directive.targets and exclusion.directive.arguments[1:]:
            yield V2, selector, "version 3 refuses a third argument"
    elif not exclusion.removes_rules:
        target = exclusion.value.split(";")[1]
        variable, _, key = target.partition(":")
        known = VARIABLES.find(variable)
        if known and known != variable:
            yield V2, selector, f"version 3 takes {variable} only as {known}"
        elif known == "XML" and key and (exclusion.owner, f"{selector};XML") not in controls:
            yield V3, selector, f"version 2 does not exclude {target}. Add the same ctl for XML"


def _of_texts(exclusion: Exclusion, selections: Selections) -> Iterator[_Difference]:
    for text in exclusion.selectors():
        exact = selections.named(exclusion.by, text, V3)
        if exact and not PATTERN_MARK.search(text):
            continue
        by_pattern = selections.named(exclusion.by, text, V2)
        if by_pattern and not exact:
            found = selections.in_words(by_pattern)
            yield V2, text, f"as a pattern, '{text}' finds {found}, but version 3 needs exact text"
        elif exact and not by_pattern:
            found = selections.in_words(exact)
            yield V3, text, f"version 2 takes '{text}' as a pattern, which misses {found}"


def _of_ids(exclusion: Exclusion, selections: Selections, source: Source) -> Iterator[_Difference]:
    if exclusion.directive and " " in "".join(exclusion.directive.arguments[:1]).strip():
        # A list in quotes, which version 3 refuses. That is reported as it is read.
        return
    selectors = exclusion.selectors()
    meant = frozenset[int]().union(*(selections.named("ById", each) for each in selectors))
    missed = {each: meant - selections.reached_by_id(exclusion, each) for each in (V3, V2)}
    if missed[V3] and missed[V2]:
        left = selections.in_words(missed[source.dialect])
        yield None, selectors[0], f"it misses {left}. Name each id in an exclusion of its own"
    elif missed[V3] or missed[V2]:
        works_in, other = (V2, V3) if missed[V3] else (V3, V2)
        left = selections.in_words(missed[other])
        cause = f"{_VERSIONS[other]} reads only the start of the list or range, and misses {left}"
        yield works_in, selectors[0], cause
    elif exclusion.name == "ruleRemoveById" and meant:
        links = (source.rules[number].links[0] for number in meant)
        if all(link.operator is None and link.script is None for link in links):
            yield V2, selectors[0], "version 3 cannot remove a SecAction by ctl"
