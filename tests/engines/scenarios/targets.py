from tests.engines.harness import PARSERS, get, post
from tests.engines.scenarios.parts import (
    Scenario,
    link,
    rule,
    silently,
    upload,
)

TARGETS = [
    Scenario(
        "keys ignore case", rule(1, "ARGS:A", "1") + rule(2, "request_headers:HOST", "shop"), "1 2"
    ),
    Scenario(
        "regex keys",
        rule(1, "ARGS:/^A$/", "1")
        + rule(2, "ARGS:'/^(a|c)$/'", "2")
        + rule(3, "&ARGS:/./", "@eq 2"),
        "1 3",
    ),
    Scenario(
        "exclusions",
        rule(1, "ARGS|!ARGS:A", "1")
        + rule(2, "ARGS|!ARGS:/^a/", "1")
        + rule(3, "ARGS|!ARGS:a", "2"),
        "3",
    ),
    Scenario("an exclusion of another collection", rule(1, "ARGS_GET|!ARGS:a", "1"), "1"),
    Scenario("an exclusion before its target", rule(1, "!ARGS:a|ARGS", "1"), "", "1"),
    Scenario("an exclusion from a count", rule(1, "&ARGS|!ARGS:a", "@eq 2"), "1"),
    Scenario(
        "a negation of nothing", rule(1, "ARGS:none", "!@rx x") + rule(2, "ARGS:a", "!@rx x"), "2"
    ),
    Scenario(
        "an unset variable",
        rule(1, "&REQUEST_BODY", "@eq 1") + rule(2, "REQUEST_BODY", "!@rx x"),
        "1 2",
        "",
    ),
    Scenario(
        "the anchors of @rx",
        rule(1, "REQUEST_FILENAME", "@rx ^/ok$"),
        "1",
        "",
        get(b"/admin%0a/ok"),
    ),
    Scenario(
        "bytes, not text", rule(1, "ARGS", r"@rx \xd0.\xd0"), "1", request=get(b"/?q=%D0%B0%D0%B1")
    ),
    Scenario(
        "an escaped quote",
        rule(1, "ARGS", r"@streq a\"b") + rule(2, "ARGS", r"@rx a\"b"),
        "2",
        "1 2",
        get(b"/?q=a%22b"),
    ),
    Scenario(
        "two backslashes",
        rule(1, "ARGS", r"@rx ^\\d$") + rule(2, "ARGS", r"@rx ^\\\\d$"),
        "1",
        "2",
        get(b"/?q=%5Cd"),
    ),
    Scenario("a continued pattern", rule(1, "ARGS", "@rx ^a\\\nb"), "", "1", get(b"/?q=ab")),
    Scenario(
        "JSON names",
        PARSERS + rule(1, "ARGS:json.l.array_1.k", "v") + rule(2, "ARGS:l.l.k", "v"),
        "1",
        "2",
        post(b"application/json", b'{"l":[1,{"k":"v"}]}'),
    ),
    Scenario(
        "XPath with a namespace",
        PARSERS + rule(1, "XML:/s:r/s:n", "@streq 7", "pass,xmlns:s=http://ns.example/"),
        "1",
        request=post(b"text/xml", b'<r xmlns="http://ns.example/"><n>7</n></r>'),
    ),
    Scenario(
        "the body of XML",
        PARSERS + rule(1, "REQUEST_BODY", "r"),
        "1",
        "",
        post(b"text/xml", b"<r/>"),
    ),
    Scenario(
        "a forced body variable",
        silently("ctl:forceRequestBodyVariable=On") + rule(1, "REQUEST_BODY", "x"),
        "1",
        request=post(b"text/plain", b"x"),
    ),
    Scenario(
        "a forced form",
        silently("ctl:requestBodyProcessor=URLENCODED") + rule(1, "ARGS:a", "x"),
        "1",
        request=post(b"text/plain", b"a=x"),
    ),
    Scenario(
        "another separator",
        "SecArgumentSeparator ;\n" + rule(1, "ARGS:b", "^2$"),
        "1",
        request=get(b"/?a=1;b=2"),
    ),
    Scenario(
        "uploads",
        rule(1, "FILES", r"\.php$")
        + rule(2, "FILES_NAMES", "^f$")
        + rule(3, "FILES_COMBINED_SIZE", "@eq 18"),
        "1 2 3",
        request=upload(b"a.txt", b"b.php"),
    ),
    Scenario(
        "a basic login",
        rule(1, "REMOTE_USER", "@streq ann") + rule(2, "AUTH_TYPE", "Basic"),
        "1 2",
        "",
        get(b"/", (b"Authorization", b"Basic YW5uOng=")),
    ),
    Scenario(
        "version 1 cookies",
        "SecCookieFormat 1\n" + rule(1, "REQUEST_COOKIES:b", "@streq x;y"),
        None,
        "1",
        get(b"/", (b"Cookie", b'a=1, b="x;y"')),
    ),
    Scenario(
        "a namespace in quotes",
        PARSERS + rule(1, "XML:/s:r", "7", "pass,xmlns:s='http://ns.example/'"),
        "1",
        "",
        post(b"text/xml", b'<r xmlns="http://ns.example/">7</r>'),
    ),
    Scenario("a space before an operator", rule(1, "ARGS", " @rx 1"), ""),
    Scenario("spaces between targets", rule(1, '"ARGS:b ARGS:a"', "1"), None, "1"),
    Scenario(
        "a target after one that matched",
        rule(1, "ARGS:a|TX:n", ".", "pass,setvar:tx.n=+1") + rule(2, "TX:n", "@eq 2"),
        "1 2",
        "1",
    ),
    Scenario(
        "the name of a TX key",
        silently("setvar:tx.n=1")
        + rule(1, "TX:N", ".", "pass,chain")
        + link("MATCHED_VAR_NAME", ":N"),
        "1",
        "",
    ),
    Scenario(
        "an exclusion beside a TX key", silently("setvar:tx.n=1") + rule(1, "TX:n|!TX:/n/", "."), ""
    ),
    Scenario(
        "the name of a count by pattern",
        rule(1, "&ARGS:/a/", ".", "pass,chain") + link("MATCHED_VAR_NAME", "@endsWith :regex(a)"),
        "1",
        "",
    ),
    Scenario("two quoted patterns", rule(1, "ARGS:'/^a/'|ARGS:'/^x/'", "."), "", "1"),
    Scenario(
        "MATCHED_VARS after it has grown",
        rule(8, "ARGS", ".", "pass,nolog")
        + rule(9, "ARGS", "never")
        + rule(1, "ARGS:a|ARGS:b|ARGS:l", ".", "pass,chain")
        + link("MATCHED_VARS", ".", "chain")
        + link("MATCHED_VAR", "@streq l"),
        "1",
        request=get(b"/?" + b"&".join(b"%c=%c" % (each, each) for each in b"abcdefghijkl")),
    ),
    Scenario("two patterns with commas", rule(1, "ARGS:/^a{1,2}/|ARGS:/^x{1,2}/", "."), "1", None),
    Scenario(
        "a persistent collection by pattern and by name",
        silently("initcol:ip=x")
        + silently("setvar:ip.hits=7", 91)
        + rule(2, "IP:/^hit/", "7")
        + rule(3, "IP:/hit/", "7")
        + rule(4, "IP:hits", "7", "pass,chain")
        + link("MATCHED_VAR_NAME", "@streq IP:x::::hits"),
        "3 4",
        "2 3",
    ),
    Scenario(
        "a persistent collection as a whole",
        silently("setvar:ip.hits=7") + rule(1, "IP", "7"),
        "",
        None,
    ),
    Scenario(
        "the order of TX after a deletion",
        silently("setvar:tx.ab=1,setvar:tx.cc=2,setvar:tx.ba=3,setvar:!tx.ab")
        + rule(1, "TX:/^..$/", ".", "pass,chain")
        + link("MATCHED_VAR", "2"),
        "1",
        "",
    ),
]
