from tests.engines.harness import FORM, post
from tests.engines.scenarios.parts import (
    DETECTING,
    EVERY_PHASE,
    Scenario,
    always,
    link,
    page,
    rule,
    silently,
)

FLOW = [
    Scenario("phases run in their own order", EVERY_PHASE, "1 2 3 4 5"),
    Scenario(
        "a rule without a phase",
        always(1, phase=2) + 'SecRule ARGS "@rx ." "id:2,pass"\n',
        "2 1",
        "1 2",
    ),
    Scenario(
        "deny ends the request but not logging",
        always(8, "deny", 2) + always(2) + always(5, phase=5),
        "8 5 blocked",
    ),
    Scenario("a silent deny", always(1, "deny,nolog"), "blocked"),
    Scenario("redirect", always(1, "redirect:http://elsewhere.example/"), "1 blocked"),
    Scenario("allow", always(8, "allow", 1) + EVERY_PHASE, "8 5"),
    Scenario("allow for a phase", always(8, "allow:phase", 1) + EVERY_PHASE, "8 2 3 4 5"),
    Scenario("allow for the request", always(8, "allow:request", 1) + EVERY_PHASE, "8 3 4 5"),
    Scenario(
        "allow is idle when detecting", always(8, "allow", 1) + always(1), "8 1", settings=DETECTING
    ),
    Scenario(
        "skip",
        always(1, "pass,skip:2") + always(2) + always(7, phase=3) + always(3) + always(4),
        "1 4 7",
    ),
    Scenario(
        "skip counts a chain once",
        always(1, "pass,skip:1") + always(2, "pass,chain") + link("ARGS", ".") + always(3),
        "1 3",
    ),
    Scenario(
        "skip past the end of a phase",
        always(1, "pass,skip:1", 1) + always(2) + always(3),
        "1 3",
        "1 2 3",
    ),
    Scenario(
        "skip over a removed rule",
        always(1, "pass,skip:1") + always(2) + always(3) + "SecRuleRemoveById 2\n",
        "1 3",
        "1",
    ),
    Scenario(
        "skipAfter",
        always(1, "pass,skipAfter:END")
        + always(2)
        + always(7, phase=3)
        + "SecMarker END\n"
        + always(3),
        "1 3 7",
    ),
    Scenario(
        "skipAfter a rule id", always(1, "pass,skipAfter:2") + always(2) + always(3), "1", "1 3"
    ),
    Scenario(
        "skipAfter an earlier marker",
        always(2) + "SecMarker M\n" + always(1, "pass,skipAfter:M", 1) + always(3),
        "1 3",
        "1 2 3",
    ),
    Scenario(
        "engine off by ctl",
        silently("ctl:ruleEngine=Off") + always(1, "deny", 1) + always(2, "deny"),
        "1",
        "",
    ),
    Scenario(
        "engine on by ctl",
        silently("ctl:ruleEngine=On") + always(1, "deny") + always(2),
        "1 blocked",
        settings=DETECTING,
    ),
    Scenario("engine off", always(1, "deny"), "", settings="SecRuleEngine Off\n"),
    Scenario(
        "no request body access",
        always(1, phase=1) + always(2) + rule(3, "ARGS", "x"),
        "1",
        "1 2",
        post(FORM, b"a=x"),
        settings="SecRuleEngine On\nSecRequestBodyAccess Off\n",
    ),
    Scenario(
        "no response body access",
        always(4, phase=4) + rule(5, "RESPONSE_BODY", "x", phase=4),
        "",
        "4",
        page(b"x"),
        settings="SecRuleEngine On\n",
    ),
    Scenario(
        "body access off by ctl",
        silently("ctl:requestBodyAccess=Off") + rule(1, "ARGS", "x"),
        "",
        request=post(FORM, b"a=x"),
    ),
    Scenario(
        "deny on the response",
        rule(1, "RESPONSE_BODY", "@contains secret", "deny", 4),
        "1 blocked",
        request=page(b"a secret"),
    ),
    Scenario(
        "a later phase without body access",
        silently("ctl:requestBodyAccess=Off") + rule(1, "REQUEST_BODY", "x", phase=3),
        "",
        request=post(FORM, b"a=x"),
    ),
    Scenario("phase 5 is too late to block", always(1, "deny", 5), "1", None),
    Scenario("deny ends phase 5", always(1, "deny", 5) + always(2, phase=5), "1", None),
    Scenario(
        "an allowed phase uses up a skip",
        always(1, "allow:phase,skip:1", 1) + always(2, phase=1) + always(3),
        "1 3",
    ),
    Scenario(
        "phase 0 knows only the connection",
        always(1, phase=1) + rule(2, "REMOTE_ADDR", ".", phase=0) + rule(3, "ARGS", ".", phase=0),
        "2 1",
        None,
    ),
]
