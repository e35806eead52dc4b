import pytest

from tests.engines.harness import FORM, PARSERS, SETTINGS, get, outcome, post
from tests.engines.scenarios.parts import link, rule
from wafsim.model.exchange import Provenance

LOG_LINE = get(
    b"/?q=shop",
    (b"User-Agent", b"agent"),
    provenance=Provenance(
        assumed=frozenset({"header:host"}),
        absent=frozenset({"headers", "body"}),
        recorded=frozenset({"header:referer"}),
    ),
)
CUT = Provenance(truncated=frozenset({"body"}))


@pytest.mark.parametrize("engine", ["native", "modsecurity"])
@pytest.mark.parametrize(
    ("text", "exchange", "evidence"),
    [
        (rule(1, "REQUEST_HEADERS", "shop"), LOG_LINE, "assumed"),
        (rule(1, "SERVER_NAME", "shop"), LOG_LINE, "assumed"),
        (rule(1, "REQUEST_HEADERS", "agent"), LOG_LINE, "recorded"),
        (rule(1, "REQUEST_HEADERS|ARGS", "shop"), LOG_LINE, "recorded"),
        (
            rule(1, "REQUEST_HEADERS:Host", "shop", "pass,chain") + link("ARGS", "shop"),
            LOG_LINE,
            "assumed",
        ),
        (rule(1, "&REQUEST_HEADERS:X-Key", "@eq 0"), LOG_LINE, "absent"),
        (rule(1, "&REQUEST_HEADERS:Referer", "@eq 0"), LOG_LINE, "recorded"),
        (rule(1, "&REQUEST_COOKIES:session", "@eq 0"), LOG_LINE, "absent"),
        (rule(1, "&ARGS:token", "@eq 0"), LOG_LINE, "absent"),
        (rule(1, "&REQUEST_HEADERS:X-Key", "@eq 0"), get(), "recorded"),
        (
            rule(1, "REQBODY_ERROR", "@eq 1"),
            post(b"application/json", b"[1,", provenance=CUT),
            "truncated",
        ),
        (rule(1, "ARGS", "x"), post(FORM, b"a=x", provenance=CUT), "recorded"),
    ],
)
def test_a_match_says_what_it_rests_on(engine, text, exchange, evidence):
    (match,) = outcome(SETTINGS + PARSERS + text, exchange, engine=engine).matches
    assert match.evidence == evidence
