from tests.engines.harness import PARSERS, post
from tests.engines.scenarios.parts import (
    ARGS_ONE,
    Scenario,
    always,
    link,
    rule,
    silently,
)

EXCLUSIONS = [
    Scenario(
        "remove by id",
        always(1) + always(2) + always(3) + always(5) + "SecRuleRemoveById 1 3-5\n",
        "2",
    ),
    Scenario("remove before the rule", "SecRuleRemoveById 1\n" + always(1), "", "1"),
    Scenario("remove by tag", ARGS_ONE + 'SecRuleRemoveByTag "group/one"\n', ""),
    Scenario("remove by part of a tag", ARGS_ONE + 'SecRuleRemoveByTag "group"\n', "1", ""),
    Scenario("remove by message", ARGS_ONE + 'SecRuleRemoveByMsg "first rule"\n', ""),
    Scenario("update: exclude a key", ARGS_ONE + 'SecRuleUpdateTargetById 1 "!ARGS:a"\n', ""),
    Scenario(
        "update: exclude a key in another case",
        ARGS_ONE + 'SecRuleUpdateTargetById 1 "!ARGS:A"\n',
        "1",
        "",
    ),
    Scenario(
        "update: exclude by pattern",
        ARGS_ONE + 'SecRuleUpdateTargetByTag "group/one" "!ARGS:/^a/"\n',
        "",
    ),
    Scenario(
        "update: exclude a collection",
        ARGS_ONE + 'SecRuleUpdateTargetByMsg "first rule" "!ARGS"\n',
        "",
    ),
    Scenario(
        "update: add a target",
        rule(1, "ARGS", "GET") + "SecRuleUpdateTargetById 1 REQUEST_METHOD\n",
        "1",
    ),
    Scenario(
        "update: replace a target",
        rule(1, "ARGS", "1")
        + rule(2, "ARGS", "GET")
        + "SecRuleUpdateTargetById 1-2 REQUEST_METHOD ARGS\n",
        None,
        "2",
    ),
    Scenario("update: deny", always(1) + 'SecRuleUpdateActionById 1 "deny"\n', "1 blocked"),
    Scenario("update: pass", always(1, "deny") + 'SecRuleUpdateActionById 1 "pass"\n', "1"),
    Scenario(
        "update: only nolog",
        always(1, "deny") + 'SecRuleUpdateActionById 1 "nolog"\n',
        "",
        "blocked",
    ),
    Scenario(
        "update: a transformation",
        rule(1, "REQUEST_METHOD", "@streq get") + 'SecRuleUpdateActionById 1 "t:lowercase"\n',
        "1",
    ),
    Scenario(
        "update: setvar",
        always(1) + rule(2, "TX:n", "@eq 1") + 'SecRuleUpdateActionById 1 "setvar:tx.n=1"\n',
        "1 2",
    ),
    Scenario(
        "ctl: remove a range",
        silently("ctl:ruleRemoveById=1-2") + always(1) + always(2) + always(3),
        "3",
    ),
    Scenario(
        "ctl: remove a SecAction",
        silently("ctl:ruleRemoveById=1") + 'SecAction "id:1,phase:2,pass,msg:x"\n',
        "1",
        "",
    ),
    Scenario("ctl: remove by tag", silently("ctl:ruleRemoveByTag=group/one") + ARGS_ONE, ""),
    Scenario("ctl: remove by message", silently("ctl:ruleRemoveByMsg=first") + ARGS_ONE, None, ""),
    Scenario(
        "ctl: exclude a key",
        silently("ctl:ruleRemoveTargetById=1;ARGS:a") + ARGS_ONE + rule(2, "ARGS", "1"),
        "2",
    ),
    Scenario(
        "ctl: exclude a key in another case",
        silently("ctl:ruleRemoveTargetById=1;ARGS:A") + ARGS_ONE,
        "1",
        "",
    ),
    Scenario(
        "ctl: exclude a collection",
        silently("ctl:ruleRemoveTargetByTag=group/one;ARGS") + ARGS_ONE,
        "",
    ),
    Scenario(
        "ctl: exclude a collection from a key",
        silently("ctl:ruleRemoveTargetById=1;ARGS") + rule(1, "ARGS:a", "1"),
        "1",
        "",
    ),
    Scenario(
        "ctl: exclude for a range",
        silently("ctl:ruleRemoveTargetById=1-2;ARGS:a") + ARGS_ONE + rule(2, "ARGS", "1"),
        "2",
        "",
    ),
    Scenario(
        "ctl: exclude in a later link",
        silently("ctl:ruleRemoveTargetById=1;ARGS:a") + always(1, "pass,chain") + link("ARGS", "1"),
        "1",
    ),
    Scenario(
        "ctl: exclude an XPath",
        PARSERS + silently("ctl:ruleRemoveTargetById=1;XML:/*") + rule(1, "XML:/*", "text"),
        "",
        "1",
        post(b"text/xml", b"<r>text</r>"),
    ),
    Scenario(
        "ctl: exclude from the rule that sums",
        silently("ctl:ruleRemoveTargetById=2;ARGS:a")
        + rule(1, "ARGS", "1", "pass,setvar:tx.score=+5")
        + rule(2, "TX:score", "@ge 5", "deny"),
        "1 2 blocked",
    ),
    Scenario("update: block", always(1, "deny") + 'SecRuleUpdateActionById 1 "block"\n', "1"),
    Scenario(
        "remove a list with commas", always(1) + always(2) + "SecRuleRemoveById 1,2\n", "2", ""
    ),
    Scenario(
        "remove a list in quotes", always(1) + always(2) + 'SecRuleRemoveById "1 2"\n', None, "2"
    ),
    Scenario(
        "ctl: remove by id, with a target by mistake",
        silently("ctl:ruleRemoveById=1;ARGS:b") + ARGS_ONE,
        "",
    ),
    Scenario(
        "ctl: exclude two keys at once",
        silently("ctl:ruleRemoveTargetById=1;ARGS:a;ARGS:b") + ARGS_ONE,
        "",
    ),
    Scenario(
        "ctl: exclude with an exclamation mark",
        silently("ctl:ruleRemoveTargetById=1;!ARGS:a") + ARGS_ONE,
        None,
        "1",
    ),
    Scenario(
        "update: a range",
        always(1, "deny") + 'SecRuleUpdateActionById 1-5 "pass"\n',
        "1",
        "1 blocked",
    ),
    Scenario(
        "update: only the phase",
        always(1, "deny") + 'SecRuleUpdateActionById 1 "phase:1"\n',
        "1 blocked",
        None,
    ),
    Scenario(
        "update: a tag, then remove by it",
        always(1) + 'SecRuleUpdateActionById 1 "tag:x"\nSecRuleRemoveByTag "x"\n',
        "1",
        "",
    ),
    Scenario(
        "update: an added target escapes the rule's exclusions",
        rule(1, "REQUEST_METHOD|!ARGS:a", "@streq 1") + "SecRuleUpdateTargetById 1 ARGS\n",
        "1",
    ),
    Scenario(
        "update: an exclusion does not lower a count",
        rule(1, "&ARGS", "@eq 2") + 'SecRuleUpdateTargetById 1 "!ARGS:a"\n',
        "1",
    ),
    Scenario(
        "ctl: exclude a pattern as the rule spells it",
        silently("ctl:ruleRemoveTargetById=1;ARGS:/a/") + rule(1, "ARGS:/a/", "1"),
        "1",
    ),
    Scenario("remove a range across a power of ten", always(10) + "SecRuleRemoveById 9-11\n", ""),
]
