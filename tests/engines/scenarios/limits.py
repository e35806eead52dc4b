from tests.engines.harness import FORM, PARSERS, get, post
from tests.engines.scenarios.parts import (
    DETECTING,
    Scenario,
    always,
    page,
    rule,
    upload,
)

LONG_FORM = post(FORM, b"a=" + b"x" * 30 + b"&b=y")
OVER_LIMIT = (
    rule(1, "ARGS:a", "x") + rule(2, "ARGS:b", "y") + rule(3, "INBOUND_DATA_ERROR", "@eq 1")
)
LIMITS = [
    Scenario(
        "a body over its limit is rejected",
        "SecRequestBodyLimit 20\nSecRequestBodyLimitAction Reject\n" + OVER_LIMIT,
        "blocked",
        request=LONG_FORM,
    ),
    Scenario(
        "a body over its limit is cut",
        "SecRequestBodyLimit 20\nSecRequestBodyLimitAction ProcessPartial\n" + OVER_LIMIT,
        "1 3",
        request=LONG_FORM,
    ),
    Scenario(
        "a body over its limit when detecting",
        "SecRequestBodyLimit 20\nSecRequestBodyLimitAction Reject\n" + OVER_LIMIT,
        "3",
        "1 3",
        LONG_FORM,
        settings=DETECTING,
    ),
    Scenario(
        "a body over the limit without files",
        "SecRequestBodyNoFilesLimit 20\n" + OVER_LIMIT + rule(4, "REQBODY_ERROR", "@eq 1"),
        "3 4",
        "blocked",
        LONG_FORM,
    ),
    Scenario(
        "a body over the limit without files when detecting",
        "SecRequestBodyNoFilesLimit 20\n" + OVER_LIMIT + rule(4, "REQBODY_ERROR", "@eq 1"),
        "3 4",
        None,
        LONG_FORM,
        settings=DETECTING,
    ),
    Scenario(
        "too many arguments",
        "SecArgumentsLimit 1\n" + rule(1, "&ARGS", "@eq 1") + rule(2, "REQBODY_ERROR", "@eq 1"),
        "1",
        "1 2",
    ),
    Scenario(
        "too many arguments in a form",
        "SecArgumentsLimit 1\n" + rule(1, "&ARGS", "@eq 1") + rule(2, "REQBODY_ERROR", "@eq 1"),
        "1",
        "1 2",
        LONG_FORM,
    ),
    Scenario(
        "too many arguments in JSON",
        "SecArgumentsLimit 1\n"
        + PARSERS
        + rule(1, "&ARGS", "@eq 1")
        + rule(2, "REQBODY_ERROR", "@eq 1"),
        "1 2",
        None,
        post(b"application/json", b"[1,2]"),
    ),
    Scenario(
        "JSON that is too deep",
        "SecRequestBodyJsonDepthLimit 2\n" + PARSERS + rule(1, "REQBODY_ERROR", "@eq 1"),
        "1",
        None,
        post(b"application/json", b"[[[1]]]"),
    ),
    Scenario(
        "files count toward their limit only if they are kept",
        "SecUploadFileLimit 1\n" + rule(1, "MULTIPART_STRICT_ERROR", "@eq 1"),
        "",
        "",
        upload(b"a", b"b"),
    ),
    Scenario(
        "a response over its limit is cut",
        "SecResponseBodyLimit 4\nSecResponseBodyLimitAction ProcessPartial\n"
        + rule(1, "RESPONSE_BODY", "@streq abcd", phase=4),
        "1",
        request=page(b"abcdef"),
    ),
    Scenario(
        "a response over its limit is rejected",
        "SecResponseBodyLimit 4\nSecResponseBodyLimitAction Reject\n" + always(1, phase=3),
        "1 blocked",
        request=page(b"abcdef"),
    ),
    Scenario(
        "the match limit",
        "SecPcreMatchLimit 100\n"
        + rule(1, "ARGS", "^(a|aa)+$")
        + rule(2, "ARGS", "!^(a|aa)+$")
        + rule(3, "TX:/^MSC_/", "@eq 1"),
        "2",
        "2 3",
        get(b"/?q=" + b"a" * 20 + b"b"),
    ),
    Scenario(
        "the default match limit",
        rule(1, "ARGS", "^(?:(a|aa)+$|.*b)"),
        "1",
        "",
        get(b"/?q=" + b"a" * 24 + b"b"),
    ),
    Scenario(
        "a raw body has no limit without files",
        "SecRequestBodyNoFilesLimit 20\n" + OVER_LIMIT,
        "",
        request=post(b"image/png", b"x" * 30),
    ),
    Scenario(
        "the response limit without body access",
        "SecResponseBodyAccess Off\nSecResponseBodyLimit 2\nSecResponseBodyLimitAction Reject\n"
        + always(1),
        "1 blocked",
        "1",
        page(b"long"),
    ),
]
