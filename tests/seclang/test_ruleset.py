import pytest

from tests.seclang.support import ENGINE, action, load, rules_of, write
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.ruleset import load_rules


def notes_of(ruleset):
    return "\n".join(ruleset.notes)


def test_what_reaches_the_outside_is_switched_off_and_named(tmp_path):
    ruleset = load(
        tmp_path,
        ENGINE
        + "SecAuditEngine On\nSecAuditLog /var/log/a.log\nSecDebugLog /var/log/d.log\n"
        + "SecRemoteRules key https://rules.example/all\nSecXmlExternalEntity On\n"
        + 'SecRule REMOTE_ADDR "@rbl list.example" "id:1,deny"\n'
        + 'SecRule FILES_TMPNAMES "@inspectFile /bin/scan" "id:2,deny"\n'
        + 'SecRule ARGS "@pmFromFile https://lists.example/words" "id:3,deny"\n'
        + 'SecRule ARGS "x" "id:4,exec:/bin/alert,ctl:auditEngine=On"\n',
    )
    text = ruleset.snapshot()["rules.conf"].decode()
    assert not any(word in text for word in ("Audit", "audit", "/var", "/bin", ".example", "deny"))
    assert [bool(rule.not_evaluated) for rule in rules_of(ruleset)] == [True, True, True, False]
    for name in ("SecAuditLog", "SecDebugLog", "SecRemoteRules", "SecXmlExternalEntity", "exec"):
        assert name in notes_of(ruleset)


def test_version_3_goes_without_what_only_version_2_has(tmp_path):
    text = ENGINE + 'SecRequestBodyInMemoryLimit 1\nSecRule ARGS "x" "id:1,sanitizeArg:p"\n'
    v3, v2 = load(tmp_path, text, V3), load(tmp_path, text, V2)
    assert [rules_of(each)[0].links[0].has("sanitiseArg") for each in (v3, v2)] == [False, True]
    assert "sanitiseArg" in notes_of(v3)
    assert "SecRequestBodyInMemoryLimit" in notes_of(v3)


def test_rules_without_engine_settings_get_the_recommended_ones(tmp_path):
    ruleset = load(tmp_path, action(200000), V2)
    assert (ruleset.settings.rule_engine, ruleset.settings.request_body_access) == (
        "DetectionOnly",
        True,
    )
    assert [rule.id for rule in rules_of(ruleset)] == ["200001", "200002", "200000"]
    assert "recommended" in notes_of(ruleset)
    own = load(tmp_path, ENGINE + action(1), V2)
    assert (len(rules_of(own)), own.settings.request_body_access) == (1, False)
    assert "SecRequestBodyAccess is Off" in notes_of(own)


def test_paranoia_changes_the_level_for_all_but_not_for_some(tmp_path):
    text = ENGINE + (
        'SecAction "id:1,setvar:tx.blocking_paranoia_level=1"\n'
        'SecRule &TX:paranoia_level "@eq 0" "id:2,setvar:tx.paranoia_level=1"\n'
        'SecRule REQUEST_URI "^/api" "id:3,setvar:tx.paranoia_level=4"\n'
    )
    levels = [
        rule.links[0].value("setvar")[-1] for rule in rules_of(load(tmp_path, text, paranoia=3))
    ]
    assert levels == ["3", "3", "4"]
    with pytest.raises(WafsimError, match="needs the Core Rule Set"):
        load(tmp_path, action(1), paranoia=2)


def test_a_snapshot_loads_anywhere_with_its_data(tmp_path):
    write(tmp_path, {"my lists/bad words": b"\xef\xbb\xbfone\r\ntwo\r\n"})
    ruleset = load(tmp_path, ENGINE + 'SecRule ARGS "@pmFromFile my lists/bad words" "id:1"')
    assert "CRLF" in notes_of(ruleset)
    write(tmp_path / "elsewhere", ruleset.snapshot())
    again = load_rules([str(tmp_path / "elsewhere/rules.conf")], V3)
    assert list(again.data.values()) == [b"one\ntwo\n"]


def test_a_missing_data_file_names_the_rule(tmp_path):
    with pytest.raises(WafsimError, match=r"main.conf:2: data file 'gone.data' not found"):
        load(tmp_path, ENGINE + 'SecRule ARGS "@pmf gone.data" "id:1"')


@pytest.mark.parametrize(
    ("text", "dialect", "remark"),
    [
        (r'SecRule ARGS "@streq a\"b" id:1', V3, "keeps the backslash"),
        ('SecRule ARGS "@pm a \\\n b" id:1', V3, "line break inside"),
        ("SecAction id:1,ctl:ruleRemoveTargetById=5-9;ARGS", V3, "only to the first id"),
        ("SecRule ARGS a id:1,ctl:ruleRemoveById=5,chain\nSecRule ARGS b", V2, "to the last link"),
        ("SecRule ARGS '@streq a' id:1", V3, "does not take single quotes"),
        ("SecRule ARGS:'a' x id:1", V3, "does not take single quotes"),
        ('SecRule ARGS "a{,5}" id:1', V2, "from PCRE2 10.43 on"),
        ("SecAction id:1\nSecRuleRemoveById 5,1", V3, "reads '5,1' as 5"),
        ("SecAction id:1,ctl:ruleRemoveTargetById=5;ARG:a", V3, "excludes nothing"),
        (
            "SecRule ARGS a id:1,chain\nSecRule ARGS b\nSecRuleUpdateActionById 1 deny",
            V2,
            "breaks this chain",
        ),
        ("SecAction id:1,skipAfter:END", V3, "no marker END exists"),
        ("SecAction id:1,msg:%{nothing}", V2, "names no variable"),
        ("# old \\\nSecAction id:2\nSecAction id:1", V2, "swallows this line"),
    ],
)
def test_traps_are_noted_with_their_place(tmp_path, text, dialect, remark):
    (note,) = (note for note in load(tmp_path, text, dialect).notes if remark in note)
    assert "main.conf:" in note


def test_crs_without_its_setup_is_noted(tmp_path):
    check = 'SecRule &TX:crs_setup_version "@eq 0" "id:2,deny"\n'
    setup = 'SecAction "id:1,setvar:tx.crs_setup_version=400"\n'
    noted = ["crs-setup.conf" in notes_of(load(tmp_path, text)) for text in (check, setup + check)]
    assert noted == [True, False]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("SecRule ARGS:'/a|b/'|ARGS:'/c|d/' x id:2", "as one pattern"),
        ("SecRuleRemoveByTag ^attack", "SecRuleRemoveByTag selects no rule"),
        ("SecAction id:2,ctl:ruleRemoveTargetByTag=sqli;ARGS", "ByTag selects no rule"),
        ("SecRuleUpdateTargetById 1 ARGS:a ARGS", "third argument"),
    ],
)
def test_what_only_apache_reads_as_meant_is_noted(tmp_path, text, remark):
    text = f"{ENGINE}SecRule ARGS x id:1,tag:attack-sqli\n{text}\n"
    assert [remark in notes_of(load(tmp_path, text, each)) for each in (V3, V2)] == [True, False]
