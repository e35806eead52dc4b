import pytest

from tests.engines.scenarios.parts import always, link, rule
from tests.workflows.linting.support import found, linted
from wafsim.model.errors import WafsimError


def test_a_missing_include_is_no_section():
    notes = linted("Include gone.conf\n" + always(1)).notes
    assert [each.split(": ")[1][:27] for each in notes] == ["the rules that this brings "]


def test_all_faults_come_in_one_go_and_the_rest_is_checked():
    text = (
        always(1)
        + always(1)
        + rule(2, "ARGS", "@pmFromFile here.data gone.data")
        + 'SecRule ARGS "x" "phase:2,pass"\n'
        + "SecUnicodeMapFile unicode.mapping 20127\n"
        + 'SecRuleScript gone.lua "id:3,phase:2,pass"\n'
        + 'SecRuleScript here.lua "id:4,phase:2,pass"\n'
        + rule(5, "ARGS:/(/", "@rx a(")
        + rule(6, "ARGS", "A", "pass,t:lowercase")
        + always(7, "pass,chain")
    )
    result = linted(text, files={"here.data": b"x\n", "here.lua": b""})
    assert [(each.line, each.kind, each.rule) for each in result.findings] == [
        (2, "duplicate-id", "1"),
        (3, "missing-file", "2"),
        (4, "missing-id", ""),
        (5, "missing-file", ""),
        (6, "missing-file", "3"),
        (8, "bad-pattern", "5"),
        (8, "bad-pattern", "5"),
        (9, "impossible-pattern", "6"),
        (10, "broken-chain", "7"),
    ]
    assert result.findings[0].message.endswith("rules.conf:1).")
    assert "'gone.data'" in result.findings[1].message


def test_a_broken_chain_keeps_the_rule_after_it():
    assert found(always(1, "deny,chain") + always(2) + "SecRuleRemoveById 2\n") == [
        "broken-chain 1"
    ]


def test_nothing_is_missing_while_some_rules_are_unknown():
    rest = always(1, "pass,skipAfter:THERE") + "SecRuleRemoveById 2\n"
    assert found("Include gone.conf\n" + rest) == ["missing-file"]
    remote = linted("SecRemoteRules key https://rules.example/\n" + rest)
    assert not remote.findings
    assert "rules.conf:1: the rules that this brings are unknown" in remote.notes[-1]


def test_text_that_does_not_parse_is_an_error():
    with pytest.raises(WafsimError, match=r"rules\.conf:2: a quote is not closed"):
        linted(always(1) + 'SecRule ARGS "@rx cut', settings="")


@pytest.mark.parametrize(
    ("comment", "v3", "v2"),
    [
        ("# see C:\\\n", ["swallowed-rule 1?"], ["swallowed-rule 1"]),
        ("# see C:\\ \n", [], []),
        ("#SecRule ARGS x \\\n", ["swallowed-rule 1"], ["swallowed-rule 1"]),
        ("#SecRule ARGS x \\\n\n", ["swallowed-rule 1"], ["swallowed-rule 1?"]),
        ('#SecRule ARGS x \\\n#  "id:9"\n', [], []),
        ('#SecRule ARGS x \\\n  "id:9,\\\n  severity:2"\n', [], []),
        ("# one \\\n# two\n", [], []),
    ],
)
def test_comments_that_swallow_a_rule(comment, v3, v2):
    text = comment + 'SecRule ARGS "x" \\\n  "phase:2,\\\n  id:1,pass"\n'
    assert (found(text, "v3"), found(text, "v2")) == (v3, v2)


def test_a_swallowed_head_of_a_chain_is_named_at_its_comment():
    text = always(1) + "#SecRule ARGS x \\\n" + always(2, "deny,chain") + link("ARGS", "x")
    swallowed, orphan = linted(text).findings
    assert (swallowed.line, swallowed.rule, orphan.kind) == (2, "2", "missing-id")
    assert swallowed.message.endswith("swallows the SecRule on line 3.")
