import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traffic.support import LOG_LINE
from wafsim.model.exchange import find_header
from wafsim.traffic.logs.escapes import unescape

APACHE_LETTERS = dict(zip(b'"\\\b\n\r\t\v', b'"\\bnrtv', strict=True))
fields = st.lists(
    st.binary(max_size=3) | st.sampled_from([b"\\", b'"', b"x41", b"n", b'" "', b'" 200 1 ']),
    max_size=8,
).map(b"".join)


def nginx(data):
    return b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\x%02X" % byte
        for byte in data
    )


def apache(data):
    return b"".join(
        b"\\%c" % APACHE_LETTERS[byte]
        if byte in APACHE_LETTERS
        else (b"%c" if 32 <= byte < 127 else b"\\x%02x") % byte
        for byte in data
    )


@pytest.mark.parametrize("escape", [nginx, apache])
@given(query=fields, agent=fields)
def test_any_bytes_survive_a_log_line(load, escape, query, agent):
    uri, agent = b"/?" + query + b"&", b"a" + agent
    line = LOG_LINE.replace(b"curl/8.0", escape(agent)).replace(b"/a?b=1", escape(uri), 1)
    (exchange,), _ = load(line)
    assert (exchange.uri, find_header(exchange.headers, b"user-agent")) == (uri, agent)


def test_what_is_no_escape_stays():
    assert unescape(rb"%22 \q \x4 \u0041") == rb"%22 \q \x4 \u0041"
