import pytest

from tests.engines.harness import SETTINGS, rule_file
from tests.engines.scenarios.parts import link, rule, silently
from tests.needs import shared
from wafsim.engines.client_state import state_is_by_client
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions

COUNT = silently("setvar:ip.n=+1", 99, phase=2)
END = "SecMarker END\n"


def opening(key="%{REMOTE_ADDR}", number=90, phase=1):
    return silently(f"initcol:ip={key}", number, phase)


def sometimes(actions, phase=1):
    return rule(1, "ARGS", "x", actions, phase)


def is_by_client(paths, dialect):
    options = EngineOptions(tuple(map(str, paths)), dialect, timed=False)
    return state_is_by_client(NativeSpec.from_options(options).ruleset)


REAL_IP = silently("setvar:tx.real_ip=%{remote_addr}", 80)
# The rules, and the dialects in which their state is by client.
CASES = {
    "plain": (opening() + COUNT, "v2 v3"),
    "with more": (opening("a_%{remote_addr}_%{tx.ua_hash}") + COUNT, "v2 v3"),
    "run together": (opening("%{remote_addr}%{ARGS.a}") + COUNT, ""),
    "after a value": (opening("%{ARGS.a}_%{remote_addr}") + COUNT, ""),
    "two starts": (opening() + opening("1%{REMOTE_ADDR}", 91) + COUNT, ""),
    "a header": (opening("%{REQUEST_HEADERS.X-Real-IP}") + COUNT, ""),
    "through TX": (REAL_IP + opening("%{tx.real_ip}") + COUNT, "v2 v3"),
    "TX too late": (opening("%{tx.real_ip}") + REAL_IP + COUNT, ""),
    "TX changed": (
        REAL_IP + sometimes("pass,setvar:tx.real_ip=a") + opening("%{tx.real_ip}") + COUNT,
        "",
    ),
    "TX aliased": (
        REAL_IP + sometimes("pass,setvar:tx.%{ARGS.a}=a") + opening("%{tx.real_ip}") + COUNT,
        "",
    ),
    "global unused": (opening() + silently("initcol:global=global", 91) + COUNT, "v2 v3"),
    "global": (silently("initcol:global=global") + silently("setvar:global.n=1", 91), ""),
    "session": (silently("setsid:%{ARGS.s}") + silently("setvar:session.n=1", 91), ""),
    "never opened": (COUNT, "v2"),
    "opened sometimes": (sometimes("pass,initcol:ip=%{REMOTE_ADDR}") + COUNT, "v2"),
    "opened too late": (opening(phase=3) + COUNT, "v2"),
    "skipped": (sometimes("pass,skipAfter:END") + opening() + END + COUNT, "v2"),
    "skipped by count": (sometimes("pass,skip:1") + opening() + COUNT, "v2"),
    "skip ends before": (sometimes("pass,skipAfter:END") + END + opening() + COUNT, "v2 v3"),
    "removed": (sometimes("pass,ctl:ruleRemoveById=90") + opening() + COUNT, "v2"),
    "allowed": (sometimes("allow:phase") + opening() + COUNT, "v2"),
    "blocked": (sometimes("deny") + opening() + COUNT, "v2 v3"),
    "blocked, then logged": (sometimes("deny") + opening() + COUNT.replace(":2", ":5"), "v2"),
    "switched on": (
        silently("setvar:tx.on=1", 80)
        + rule(1, "TX:on", "@eq 1", "pass,chain", 1)
        + link("REMOTE_ADDR", "@unconditionalMatch", "initcol:ip=%{REMOTE_ADDR}")
        + COUNT,
        "v2 v3",
    ),
    "searched": (opening() + COUNT + rule(1, "IP:/n/", "@gt 1"), "v2"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_can_be_proved(name):
    text, dialects = CASES[name]
    with rule_file(SETTINGS + text) as path:
        assert [each for each in ("v2", "v3") if is_by_client([path], each)] == dialects.split()


def test_crs_3_counts_by_client():
    assert is_by_client([shared("rulesets/crs3.conf")], "v3")
