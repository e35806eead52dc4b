"""Rules that read nothing but a body, where the files turn access to it off for good."""

from collections.abc import Iterator

from wafsim.model.display import counted
from wafsim.seclang.syntax import Directive, Link
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source

_KIND = "body-access-off"
_REQUEST_PHASE, _RESPONSE_PHASE = 2, 4
# Without the flags for a body that does not parse: they guard nothing when none is read.
_REQUEST_BODY = ("ARGS_POST", "FILES", "REQUEST_BODY", "XML", "STREAM_INPUT_BODY")
_REQUEST_PARTS = ("MULTIPART_FILENAME", "MULTIPART_NAME", "MULTIPART_PART_HEADERS")
_RESPONSE_BODY = ("RESPONSE_BODY", "STREAM_OUTPUT_BODY")


def bodies_without_access(source: Source) -> Iterator[Finding]:
    if switch := _off_for_good(source, "SecRequestBodyAccess"):
        yield from _blind_rules(source, switch, _REQUEST_PHASE, _REQUEST_BODY + _REQUEST_PARTS)
        idle = sum(rule.phase == _REQUEST_PHASE for rule in source.live_rules())
        if idle and source.dialect.body_access_gates_phases:
            message = (
                "With SecRequestBodyAccess Off, ModSecurity 3 skips all of phase 2 "
                f"({counted(idle, 'rule')}), even for the query string and the headers."
            )
            yield Finding.at(switch.position, "", _KIND, message)
    if switch := _off_for_good(source, "SecResponseBodyAccess"):
        yield from _blind_rules(source, switch, _RESPONSE_PHASE, _RESPONSE_BODY)


def _off_for_good(source: Source, name: str) -> Directive | None:
    switch = source.setting(name)
    is_off = switch is not None and switch.arguments[0].lower() == "off"
    return switch if is_off and not source.gap and "on" not in source.overrides(name) else None


def _blind_rules(
    source: Source, switch: Directive, phase: int, variables: tuple[str, ...]
) -> Iterator[Finding]:
    for rule in source.live_rules():
        # For later phases, libmodsecurity has parsed a request's body all the same.
        is_parsed = source.dialect.body_access_gates_phases and rule.phase > phase == _REQUEST_PHASE
        link = next((each for each in rule.links if _reads_only(each, variables)), None)
        if link and rule.phase >= phase and not is_parsed:
            message = f"It reads only the body, and {switch.name} is Off ({switch.position})."
            yield Finding.at(link.position, rule.id, _KIND, message)


def _reads_only(link: Link, variables: tuple[str, ...]) -> bool:
    read = [target.variable for target in link.targets if not target.excludes]
    return bool(read) and all(variable.startswith(variables) for variable in read)
