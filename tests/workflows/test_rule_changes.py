"""What counts as a change to a rule, in each language."""

import pytest

from tests.small_runs import SCORING, edited, run_of
from wafsim.workflows.diffing.rule_changes import (
    RuleChanges,
    SettingChange,
    changes_between,
    difference,
)
from wafsim.workflows.stored.definitions import definitions_of

STRICT = 'SecRule ARGS "@contains strict" "id:15,phase:2,pass,setvar:tx.anomaly_score=+5"\n'


def rule_changes(before, after):
    return changes_between(before, after, definitions_of(before), definitions_of(after))


def after_edit(old, new, dialect="v3"):
    return rule_changes(
        run_of(SCORING, dialect=dialect), run_of(edited(SCORING, old, new), dialect=dialect)
    )


@pytest.mark.parametrize(
    ("old", "new", "rule", "details"),
    [
        ('ARGS "@contains odd', 'ARGS|FILES "@contains odd', "12", {"targets": "+FILES"}),
        ("@contains odd", "@streq odd", "12", {"operator": "@contains odd → @streq odd"}),
        ("t:lowercase,t:trim", "t:trim,t:lowercase", "11", {"transformations": "another order"}),
        ("id:13,phase:2,pass", "id:13,phase:2,deny", "13", {"actions": "pass → deny"}),
        ("id:13,phase:2", "id:13,phase:1", "13", {"phase": "2 → 1"}),
        ("id:13,", "id:13,nolog,", "13", {"logging": "log → nolog"}),
        (
            STRICT + "SecMarker END\n",
            "SecMarker END\n" + STRICT,
            "15",
            {"position": "-skipped by 14"},
        ),
    ],
)
def test_each_aspect_is_named(old, new, rule, details):
    changes = after_edit(old, new)
    assert (changes.changed, changes.details) == ({rule: list(details)}, {rule: details})


@pytest.mark.parametrize("dialect", ["v3", "v2"])
@pytest.mark.parametrize(
    ("directive", "changed"),
    [
        ('SecRuleUpdateTargetById 12 "!ARGS:q"', {"12": ["targets"]}),
        ('SecRuleUpdateTargetByTag sql "!ARGS:q"', {"11": ["targets"]}),
        ('SecRuleUpdateActionById 13 "deny"', {"13": ["actions"]}),
    ],
)
def test_an_update_changes_the_rule_that_it_names(directive, changed, dialect):
    assert (
        after_edit('id:99,phase:2,deny"', f'id:99,phase:2,deny"\n{directive}', dialect).changed
        == changed
    )


def test_a_default_action_changes_the_rules_that_inherit_it():
    rules = 'SecDefaultAction "phase:2,log,pass"\nSecRule ARGS "x" "id:5,phase:2,block"\n'
    changes = rule_changes(run_of(rules), run_of(edited(rules, "pass", "deny")))
    assert changes.details == {"5": {"actions": "pass → deny"}}


def test_added_removed_and_switched_off():
    changes = after_edit(STRICT, STRICT.replace("15", "16") + "SecRuleRemoveById 12\n")
    assert (changes.added, changes.removed, changes.switched_off) == (["16"], ["12", "15"], ["12"])


def test_layout_order_and_descriptions_are_no_change():
    rules = '# Moved.\n\nSecRule FILES|args:Q   "@rx a" \\\n'
    rules += ' "pass,id:5,phase:request,ver:2,tag:b,msg:new"\n'
    before = run_of('SecRule ARGS:q|FILES "a" "id:5,phase:2,pass,ver:1,msg:old"\n')
    assert rule_changes(before, run_of(rules)) == RuleChanges([], [], {}, reworded=["5"])


def test_a_tag_counts_where_a_ctl_selects_by_it():
    rules = SCORING + 'SecRule REQUEST_URI "/x" "id:2,phase:1,pass,ctl:ruleRemoveByTag=sql"\n'
    changes = rule_changes(run_of(rules), run_of(edited(rules, "id:12,", "id:12,tag:sql,")))
    assert changes.details == {"12": {"tags": "+sql"}}


def test_a_data_file_counts_by_its_entries():
    def run(name, content):
        return run_of({"a.conf": f'SecRule ARGS "@pmFromFile {name}" "id:5,deny"', name: content})

    before = run("one.data", "a\nb\n")
    assert rule_changes(before, run("two.data", "# Sorted.\nb\na\n")).changed == {}
    assert rule_changes(before, run("one.data", "a\nc\n")).details == {"5": {"data files": "+c -b"}}


def test_settings():
    rules = edited(edited(SCORING, "GET POST", "GET PUT"), "BodyAccess On", "BodyAccess off")
    settings = rule_changes(run_of(SCORING), run_of(rules)).settings
    assert settings == [
        SettingChange("SecRequestBodyAccess", "On", "Off"),
        SettingChange("tx.methods", "GET POST", "GET PUT"),
    ]
    assert settings[1].difference == "+PUT -POST"


def test_a_default_gives_way_to_a_setting_made_before_it():
    default = 'SecRule &TX:limit "@eq 0" "id:3,phase:1,pass,nolog,setvar:tx.limit=%d"\n'
    assert rule_changes(*(run_of(SCORING + default % n) for n in (1, 2))).settings == []


def test_long_texts_are_shown_from_where_they_differ():
    old, new = difference(["x" * 500 + "old"], ["x" * 500 + "new"]).split(" → ")
    assert (old[-4:], new[-4:], len(old) < 70) == ("xold", "xnew", True)


SCRIPT = """\
local uri = ngx.var.request_uri
if ngx.re.find(uri, "evil", "jo") then return ngx.exit(403) end
if uri == "/rare" then
    ngx.log(ngx.ERR, "seen")
end
"""


def script_run(source, *uris):
    return run_of({"access.lua": source}, *uris, engine="luajit", timed=True)


def test_a_script_s_rules_are_followed_to_their_new_lines():
    changes = rule_changes(script_run(SCRIPT, "/rare"), script_run("-- New.\n\n" + SCRIPT, "/"))
    assert (changes.added, changes.removed, changes.changed) == ([], [], {})
    assert changes.moved["access.lua:2:evil"] == "access.lua:4:evil"


def test_a_script_s_new_pattern():
    changes = rule_changes(script_run(SCRIPT), script_run(edited(SCRIPT, "evil", "bad")))
    assert (changes.added, changes.removed) == (["access.lua:2:bad"], ["access.lua:2:evil"])


DOCUMENT = """\
openapi: 3.0.3
paths:
  /a:
    get:
      operationId: a
      parameters:
        - {name: n, in: query, description: Old, schema: {$ref: "#/components/schemas/N"}}
        - {name: m, in: query, schema: {type: string}}
components:
  schemas:
    N: {type: integer, maximum: 9}
"""


def test_a_check_changes_with_a_schema_that_it_refers_to_and_not_with_its_prose():
    before, prose, stricter = (
        run_of({"api.yaml": each}, engine="openapi")
        for each in (DOCUMENT, edited(DOCUMENT, "Old", "New"), edited(DOCUMENT, ": 9", ": 5"))
    )
    assert rule_changes(before, prose).changed == {}
    assert rule_changes(before, stricter).changed == {"a:query.n": ["schema"]}


def test_rules_of_different_languages_share_nothing():
    changes = rule_changes(run_of(SCORING), run_of({"api.yaml": DOCUMENT}, engine="openapi"))
    assert ("11" in changes.removed, "a:query.n" in changes.added) == (True, True)
