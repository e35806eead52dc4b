from tests.engines.harness import get
from tests.engines.scenarios.parts import (
    Scenario,
    link,
    rule,
)

OPERATORS = [
    Scenario(
        "@pmFromFile",
        rule(1, "ARGS", "@pmFromFile list.data") + rule(2, "ARGS:c", "@pmf list.data"),
        "1",
        request=get(b"/?q=x+Two+WORDS&c=%23+note"),
        files={"list.data": b"# note\n\ntwo words\n"},
    ),
    Scenario(
        "@pm misses a phrase inside a near miss",
        rule(1, "ARGS", "@pm abcd bx cy") + rule(2, "ARGS", "@pm cy"),
        "2",
        request=get(b"/?q=abcy"),
    ),
    Scenario(
        "@ipMatch",
        rule(1, "ARGS:a", "@ipMatch 192.0.2.0/25,2001:db8::/32")
        + rule(2, "ARGS:b", "@ipMatchFromFile nets")
        + rule(3, "ARGS:a", "@ipMatch 192.0.2.128/25"),
        "1 2",
        request=get(b"/?a=192.0.2.9&b=2001:db8::1"),
        files={"nets": b"# ours\n2001:db8::/32\n"},
    ),
    Scenario(
        "@rxGlobal",
        rule(1, "ARGS", r"@rxGlobal (\d)x", "pass,capture,chain") + link("TX:3", "@streq 2"),
        "1",
        None,
        get(b"/?q=1x2x"),
    ),
    Scenario("@noMatch", rule(1, "ARGS", "@noMatch") + rule(2, "ARGS", "!@noMatch"), "2"),
    Scenario(
        "a Unicode map",
        "SecUnicodeMapFile u.map 20127\n" + rule(1, "ARGS", "@streq a", "pass,t:urlDecodeUni"),
        "1",
        request=get(b"/?q=%25u0101"),
        files={"u.map": b"1250  (Central)\n0101:7a\n\n20127  (US-ASCII)\n00a0:20 0101:61\n\n"},
    ),
    Scenario(
        "a hexadecimal escape without digits",
        rule(1, "ARGS", r"^\xz$"),
        "1",
        request=get(b"/?a=%00z"),
    ),
    Scenario(
        "a pattern that expands to nothing",
        rule(1, "ARGS:a", "@rx %{tx.none}", "pass,capture,chain") + link("TX:0", "@streq 1"),
        "1",
        None,
    ),
    Scenario(
        "a NUL in an expanded pattern",
        rule(1, "REQUEST_METHOD", "@rx %{ARGS.a}"),
        "1",
        None,
        get(b"/?a=G%00x"),
    ),
    Scenario(
        "@rxGlobal after an empty match",
        rule(1, "REQUEST_METHOD", "@rxGlobal |G", "pass,capture,chain") + link("TX:1", "G"),
        "1",
        None,
    ),
    Scenario(
        "@rxGlobal with a group that takes no part",
        rule(1, "REQUEST_METHOD", "@rxGlobal (x)?(.)", "pass,capture,chain") + link("TX:2", "E"),
        "1",
        None,
    ),
]
