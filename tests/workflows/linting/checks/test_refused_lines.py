"""What lint says of loading is held against the servers' own tests of their configuration."""

import gzip

import pytest

from tests.engines.scenarios.parts import rule
from tests.firewalls import loads
from tests.workflows.linting.support import UNTIMED, found, message
from wafsim.workflows.linting.job import LintJob, run_lint

PLAIN = rule(1, "ARGS", "@rx a")
ACTIONS = [
    *("sanitiseArg:a", "pause:10", "ctl:responseBodyAccess=On", "initcol:user=a", "initcol:ip=a"),
    *("ctl:requestBodyProcessor=MULTIPART", "t:uppercase", "msg:''", "msg:'%{NOPE} %{rule.id}'"),
    *("setvar:'tx.a=b,c'", "setvar:tx.a=b=c", "setvar:tx.a=", "setvar:'tx.a=%{tx.b} c'"),
]
OPERATORS = [
    *("@rsub s/a/b/", "@rxGlobal a", "@streq %{PERF_ALL}", "@validateByteRange 9-1", "@verifyCC ("),
    *("@ipMatch 192.0.2.1, 192.0.2.2", "@ipMatch 192.0.2.1/32", "@ipMatch ::1/128"),
    *("@ipMatch 192.0.2", "@ipMatch 192.0.2.0/24,2001:db8::/32"),
]
DIRECTIVES = [
    *("SecRequestBodyInMemoryLimit 100", "SecHashEngine On", "SecHashEngine Off"),
    *('SecDefaultAction "phase:2,pass,t:none"', "SecMarker END # why"),
    'SecRuleUpdateActionById 1 "sanitiseMatched"',
]
TEXTS = [
    *(rule(1, "ARGS", "@rx A", f"pass,{each}") for each in ACTIONS),
    *(rule(1, "ARGS", each) for each in OPERATORS),
    *(rule(1, each, "@rx a") for each in ("STREAM_INPUT_BODY", "STATUS", "&IP", "IP:a")),
    *(f"{PLAIN}{each}\n" for each in DIRECTIVES),
]
OF_LOADING = ("does-not-load", "bad-argument", "bad-pattern")


@pytest.mark.parametrize("dialect", ["v3", "v2"])
@pytest.mark.parametrize("text", TEXTS, ids=lambda text: text.removeprefix(PLAIN))
def test_there_is_a_finding_if_the_server_refuses(tmp_path, text, dialect):
    (file := tmp_path / "rules.conf").write_text(text)
    is_refused = any(each.startswith(OF_LOADING) for each in found(text, dialect))
    assert is_refused != loads(dialect, file)


def test_one_finding_names_all_that_is_refused_in_a_line():
    assert message(rule(1, "ARGS|PERF_ALL", "@rx a", "pass,pause:1")) == (
        "libmodsecurity 3.0.9 refuses to load the variable PERF_ALL and the action pause."
    )


@pytest.mark.parametrize(
    ("content", "cause", "dialects"),
    [
        (PLAIN.encode("utf-8-sig"), "byte order mark", "v3 v2"),
        (PLAIN.encode("utf-16"), "UTF-16", "v3 v2"),
        (gzip.compress(PLAIN.encode(), mtime=0), "compressed", "v3 v2"),
        (PLAIN.replace('" "', '" \\ \n "').encode(), "blanks after", "v3 v2"),
        (f"<IfModule security2_module>\n{PLAIN}</IfModule>\n".encode(), "Apache's own", "v3"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_no_server_loads_as_it_is_saved_gets_a_note(tmp_path, content, cause, dialects):
    (file := tmp_path / "rules.conf").write_bytes(content)
    for dialect in ("v3", "v2"):
        result = run_lint(LintJob([str(file)], dialect, acceptance=UNTIMED))
        is_noted = any(cause in note for note in result.notes)
        assert (result.findings, is_noted) == ([], dialect in dialects)
        assert is_noted != loads(dialect, file)
