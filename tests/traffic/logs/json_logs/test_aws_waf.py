from tests.traffic.logs.samples import AWS_WAF_RECORD
from tests.traffic.logs.support import header, json_lines


def test_redacted_fields_are_no_values(load):
    headers = [{"name": "Cookie", "value": "REDACTED"}, {"name": "Content-Length", "value": "9"}]
    request = AWS_WAF_RECORD["httpRequest"] | {"args": "REDACTED", "headers": headers}
    (exchange,), _ = load(json_lines({"httpRequest": request, "requestBodySize": 9}))
    assert (exchange.uri, exchange.mark("uri")) == (b"/a", "assumed")
    assert header(exchange, "cookie") == (None, "absent")
    assert header(exchange, "accept") == (None, "recorded")
    assert (exchange.mark("body"), exchange.response) == ("absent", None)
