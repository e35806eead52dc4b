import pytest

from wafsim.engines.modsecurity.alerts import AlertReader

LINE = (
    b"ModSecurity: Warning. Matched \"Operator `Rx' with parameter `x' against variable `ARGS:q'"
    b' (Value: `%s\' ) [file "/t/folder/rules.conf"] [line "1"] [id "7"] [data "%s"] [ref "%s"]'
)
QUOTE = b"Matched Data: or found within ARGS:q"


@pytest.mark.parametrize(
    ("value", "data", "reference", "span"),
    [
        (b"a or b", b"", b"o2,2v8,6", (2, 4)),
        (b"for a OR b", QUOTE, b"o6,2v8,10t:lowercase", (6, 8)),
        (b"a%20OR b", QUOTE, b"o2,2v8,8t:urlDecode,t:lowercase", (4, 6)),
        (b"a%20or b", b"", b"o2,2v8,8t:urlDecode", None),
        (b"for%20or", QUOTE, b"o4,2v8,8t:urlDecode", None),
        (b"a or b", QUOTE, b"v8,6", None),
        (b"a or b", b"", b"o0,1v3,6o2,2v8,6", None),
        (b"cut short", b"", b"o2,2v8,600", None),
    ],
)
def test_a_span_is_given_only_if_the_line_bears_it_out(value, data, reference, span):
    hit = AlertReader("/t/folder").read(LINE % (value, data, reference)).hit
    assert (hit.variable, hit.value, hit.span) == (b"ARGS:q", value, span)
