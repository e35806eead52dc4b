from tests.engines.harness import FORM, post
from tests.engines.scenarios.parts import (
    Scenario,
    always,
    link,
    rule,
    silently,
)

ACTIONS = [
    Scenario(
        "block takes the default",
        'SecDefaultAction "phase:2,deny,log"\n' + always(1, "block"),
        "1 blocked",
    ),
    Scenario("block without a default", always(1, "block"), "1"),
    Scenario(
        "no disruptive action",
        'SecDefaultAction "phase:2,deny,log"\n' + always(1, "t:none"),
        "1",
        "1 blocked",
    ),
    Scenario(
        "a default after the rule",
        always(1, "block") + 'SecDefaultAction "phase:2,deny,log"\n',
        "1 blocked",
        "1",
    ),
    Scenario(
        "a default of another phase",
        'SecDefaultAction "phase:1,deny,log"\n' + always(1, "block"),
        "1",
        "1 blocked",
    ),
    Scenario(
        "the phase of a default",
        'SecDefaultAction "phase:3,pass,log"\nSecRule ARGS "@rx ." "id:1,pass"\n' + always(2),
        "1 2",
        "2 1",
    ),
    Scenario(
        "default nolog",
        'SecDefaultAction "phase:2,pass,nolog"\n' + always(1) + always(2, "log"),
        "2",
    ),
    Scenario(
        "default transformations",
        'SecDefaultAction "phase:2,pass,log,t:lowercase"\n'
        + rule(1, "REQUEST_METHOD", "@streq get")
        + rule(2, "REQUEST_METHOD", "@streq get", "t:none"),
        "1",
    ),
    Scenario(
        "noauditlog", always(1, "pass,log,noauditlog") + always(2, "pass,nolog,auditlog"), "2", "1"
    ),
    Scenario(
        "SecAction logs",
        'SecAction "id:1,phase:2,pass,log"\nSecAction "id:2,phase:2,pass,log,msg:x"\n',
        "2",
        "1 2",
    ),
    Scenario("SecAction denies", 'SecAction "id:1,phase:2,deny,nolog"\n', "blocked"),
    Scenario(
        "a chain",
        rule(1, "ARGS:a", "1", "pass,chain")
        + link("ARGS:b", "2")
        + rule(2, "ARGS:a", "1", "pass,chain")
        + link("ARGS:b", "3"),
        "1",
    ),
    Scenario(
        "setvar in a chain that fails",
        rule(1, "ARGS:a", "1", "pass,setvar:tx.n=1,chain")
        + link("ARGS:b", "3")
        + rule(2, "TX:n", "@eq 1"),
        "2",
    ),
    Scenario(
        "ctl in a chain that fails",
        rule(9, "ARGS:a", "1", "pass,ctl:ruleRemoveById=1,chain") + link("ARGS:b", "3") + always(1),
        "1",
        "",
    ),
    Scenario(
        "setvar runs for each value",
        rule(1, "ARGS", ".", "pass,setvar:tx.n=+2") + rule(2, "TX:N", "@eq 4"),
        "1 2",
    ),
    Scenario(
        "a counter below zero",
        silently("setvar:tx.n=1,setvar:tx.n=-3")
        + rule(1, "TX:n", "@eq 0")
        + rule(2, "TX:n", "@eq -2"),
        "2",
        "1",
    ),
    Scenario(
        "setvar without a value, and deleting",
        silently("setvar:tx.m,setvar:tx.n=1,setvar:!tx.n")
        + rule(1, "TX:m", "@eq 1")
        + rule(2, "&TX:n", "@eq 0"),
        "1 2",
    ),
    Scenario(
        "macros",
        silently("setvar:tx.k_%{args.a}=%{ARGS.b}-%{request_method}-%{tx.none}")
        + rule(1, "TX:k_1", "@streq 2-GET-"),
        "1",
    ),
    Scenario(
        "RULE in a macro", silently("setvar:tx.by=%{rule.id}") + rule(1, "TX:by", "@eq 90"), "1"
    ),
    Scenario(
        "a macro in an operator",
        silently("setvar:tx.top=1")
        + rule(1, "ARGS:b", "@gt %{tx.top}")
        + rule(2, "ARGS:a", "@gt %{tx.top}"),
        "1",
    ),
    Scenario(
        "a macro in a pattern",
        silently("setvar:tx.any=.") + rule(1, "ARGS:a", "@rx ^%{tx.any}$"),
        "1",
        "",
    ),
    Scenario(
        "alternatives from a macro",
        silently("setvar:'tx.some=x|.|GET'") + rule(1, "REQUEST_METHOD", "@rx ^%{tx.some}$"),
        "1",
        "1",
    ),
    Scenario(
        "a group around a macro",
        silently("setvar:tx.some=GET") + rule(1, "REQUEST_METHOD", "@rx ^(?:%{tx.some})$"),
        "1",
        "",
    ),
    Scenario(
        "captures",
        rule(1, "REQUEST_URI", "^/(p).(a)", "pass,capture,chain")
        + link("TX:0", "@streq /p?a", "chain")
        + link("TX:2", "@streq a"),
        "1",
    ),
    Scenario(
        "an old capture",
        rule(1, "REQUEST_URI", "(p)(.)", "pass,capture")
        + rule(2, "REQUEST_URI", "(a)", "pass,capture")
        + rule(3, "&TX:2", "@eq 1"),
        "1 2 3",
        "1 2",
    ),
    Scenario(
        "@pm captures",
        rule(1, "REQUEST_METHOD", "@pm x gEt", "pass,capture,chain") + link("TX:0", "@streq gEt"),
        "1",
    ),
    Scenario(
        "MATCHED_VAR is transformed",
        rule(1, "REQUEST_METHOD", ".", "pass,t:lowercase,chain")
        + link("MATCHED_VAR", "@streq get"),
        "1",
    ),
    Scenario(
        "MATCHED_VARS",
        rule(1, "ARGS", ".", "pass,chain")
        + link("&MATCHED_VARS", "@eq 2", "chain")
        + link("MATCHED_VARS_NAMES", "@streq ARGS:b"),
        "1",
    ),
    Scenario(
        "MATCHED_VARS of the rule before",
        rule(1, "ARGS:a", ".") + rule(2, "MATCHED_VARS", "@streq 1"),
        "1 2",
        "1",
    ),
    Scenario(
        "multiMatch",
        rule(1, "REQUEST_METHOD", "@streq get", "pass,t:lowercase,t:length,multiMatch")
        + rule(2, "REQUEST_METHOD", "@streq get", "pass,t:lowercase,t:length"),
        "1",
    ),
    Scenario("a silent multiMatch", rule(1, "ARGS", ".", "pass,nolog,t:trim,multiMatch"), "1", ""),
    Scenario(
        "multiMatch in a chain that fails",
        rule(1, "ARGS", ".", "pass,t:trim,multiMatch,chain") + link("ARGS", "x"),
        "1",
        "",
    ),
    Scenario(
        "t:none drops what came before",
        rule(1, "REQUEST_METHOD", "@streq GET", "pass,t:lowercase,t:none"),
        "1",
    ),
    Scenario(
        "severity", always(1, "pass,severity:WARNING") + rule(2, "HIGHEST_SEVERITY", "@eq 4"), "1 2"
    ),
    Scenario(
        "setenv", silently("setenv:WAFSIM_SEEN=yes") + rule(1, "ENV:WAFSIM_SEEN", "@streq yes"), "1"
    ),
    Scenario(
        "a collection without initcol",
        silently("setvar:ip.n=1") + rule(1, "IP:n", "@eq 1"),
        "1",
        "",
    ),
    Scenario(
        "a session",
        silently("setsid:%{ARGS.a}")
        + silently("setvar:session.n=+1", 91)
        + rule(1, "SESSION:n", "@eq 1")
        + rule(2, "SESSIONID", "@streq 1"),
        "1 2",
    ),
    Scenario("block beside an action", always(1, "deny,block"), "1 blocked"),
    Scenario(
        "a pattern in a macro",
        silently("setvar:tx.copy=%{ARGS:/^b/}") + rule(1, "TX:copy", "@eq 2"),
        "1",
        None,
    ),
    Scenario(
        "multiMatch without a transformation",
        rule(1, "ARGS", "1", "pass,t:none,multiMatch"),
        "1",
        "",
    ),
    Scenario(
        "quotes inside a value",
        silently("setvar:tx.m='GET POST'") + rule(1, "REQUEST_METHOD", "@within %{tx.m}"),
        "1",
        None,
    ),
    Scenario("RULE in an operator's macro", rule(1, "ARGS:a", "@streq %{rule.id}"), "", "1"),
    Scenario(
        "RULE in a SecAction's macro",
        'SecAction "id:9,phase:1,pass,nolog,setvar:tx.by=x%{rule.id}"\n' + rule(1, "TX:by", "9"),
        "",
        "1",
    ),
    Scenario(
        "RULE in a counter's name",
        rule(9, "ARGS", ".", "pass,nolog,setvar:tx.n%{rule.id}=+1") + rule(1, "TX:n9", "@eq 2"),
        "",
        "1",
    ),
    Scenario(
        "the last severity counts",
        always(1, "pass,severity:2,severity:5") + rule(2, "HIGHEST_SEVERITY", "@eq 5"),
        "1 2",
    ),
    Scenario(
        "block on a later link",
        'SecDefaultAction "phase:2,deny,log"\n' + always(1, "chain") + link("ARGS", ".", "block"),
        "1 blocked",
        None,
    ),
    Scenario(
        "block before the engine is switched",
        'SecDefaultAction "phase:2,deny,log"\n' + always(1, "block,ctl:ruleEngine=Off"),
        "1 blocked",
        None,
    ),
    Scenario(
        "actions after expirevar",
        silently("initcol:ip=x,expirevar:ip.n=60,setvar:tx.n=1") + rule(1, "TX:n", "@eq 1"),
        "1",
    ),
    Scenario(
        "a form parser after a JSON parser",
        silently("ctl:requestBodyProcessor=JSON,ctl:requestBodyProcessor=URLENCODED")
        + rule(1, "ARGS:a", "x"),
        "",
        "1",
        post(FORM, b"a=x"),
    ),
    Scenario(
        "a record opened again",
        silently("initcol:ip=x")
        + silently("setvar:ip.n=1,initcol:ip=y", 91)
        + silently("initcol:ip=x", 92)
        + rule(1, "IP:n", "@eq 1"),
        "1",
    ),
    Scenario(
        "a record's key in another case",
        silently("initcol:ip=x")
        + silently("setvar:ip.n=1,initcol:ip=X", 91)
        + rule(1, "IP:n", "@eq 1"),
        "1",
    ),
]
