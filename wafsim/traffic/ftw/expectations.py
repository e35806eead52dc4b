"""What a stage's `output` expects, as far as that can be checked without a server."""

import re
from typing import NamedTuple

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Expectation
from wafsim.traffic.ftw.fields import Fields, flag, section, text, texts

OUTPUT_KEYS = frozenset(
    [
        "status",
        "response_contains",
        "html_contains",
        "log",
        "log_contains",
        "no_log_contains",
        "expect_error",
        "retry_once",
        "isolated",
    ]
)
_LOG_KEYS = ("expect_ids", "no_expect_ids", "match_regex", "no_match_regex")
# Older suites look for a rule's id in the log's text: id "942100", \[id "942100"\], 942100.
_RULE_ID = re.compile(rb'(?:\\?\[)?id[ :]?\\?"?(\d{1,18})\\?"?(?:\\?\])?|"?(\d{4,18})"?')
_REFUSED_BY_SERVER = frozenset((b"400", b"405", b"411", b"413", b"414", b"417", b"501", b"505"))


class Expected(NamedTuple):
    """`is_whole` is false if the stage also expects something that only a server shows."""

    expectation: Expectation | None
    is_whole: bool


def expected_of(fields: Fields) -> Expected:
    log = section(fields, "log", _LOG_KEYS)
    match, match_is_whole = _rules(
        log, "expect_ids", text(log, "match_regex") or text(fields, "log_contains")
    )
    no_match, no_match_is_whole = _rules(
        log, "no_expect_ids", text(log, "no_match_regex") or text(fields, "no_log_contains")
    )
    statuses = set(texts(fields, "status"))
    # A request that the server refuses never reaches the rules, as it does here.
    if flag(fields, "expect_error") or (statuses & _REFUSED_BY_SERVER and not match):
        return Expected(None, False)
    blocked = None
    if statuses == {b"403"}:
        blocked = True
    elif statuses and not (match or no_match) and all(s.startswith(b"2") for s in statuses):
        # Beside rule ids it says little, as such suites run under DetectionOnly.
        blocked = False
    is_whole = (
        match_is_whole
        and no_match_is_whole
        and (not statuses or blocked is not None)
        and not (text(fields, "response_contains") or text(fields, "html_contains"))
    )
    if not (match or no_match or blocked is not None):
        return Expected(None, False)
    return Expected(Expectation(match, no_match, flag(fields, "isolated"), blocked), is_whole)


def _rules(log: Fields, key: str, pattern: bytes) -> tuple[tuple[str, ...], bool]:
    """The ids, and whether the pattern for the log's text says no more than they do."""
    ids = texts(log, key)
    if not all(re.fullmatch(rb"\d{1,18}", each) for each in ids):
        raise WafsimError(f'"{key}" must be a list of rule ids')
    if found := _RULE_ID.fullmatch(pattern.strip()):
        ids.append(found[1] or found[2])
    return tuple(dict.fromkeys(str(int(each)) for each in ids)), not pattern or found is not None
