"""The fast path for common and combined logs reads exactly as the general reader does."""

import gzip
import re
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tests.needs import shared
from tests.traffic.support import LOG_LINE
from wafsim.traffic import ReadOptions
from wafsim.traffic.content import Content
from wafsim.traffic.logs import plain_lines
from wafsim.traffic.logs.common import CommonLog
from wafsim.traffic.logs.reader import read_lines
from wafsim.traffic.reading import Reading

NEVER = re.compile(rb"(?!)")
# The first of each is plain.
FIELDS = (
    (b"", b"shop.example:443 ", b"10.0.0.1:80 ", b"a:99999 ", b"Dec 25 05:10:04 web nginx: "),
    (b"192.0.2.1", b"1.2", b"2001:db8::1", b"::1:80", b"abc", b"1:2", b"-", b"1.2.3.4, 5.6.7.8"),
    (b" - - ", b" - ann@b.example ", b" - a b ", b" x - "),
    (b"[25/Dec/2026:05:10:", b"[31/Feb/2026:05:10:", b"[25/Foo/2026:05:10:"),
    (b"04 +0000] ", b"00 -0330] ", b"60 +0000] ", b"04] ", b"04 +9900] "),
    (b'"GET ', b'"POST ', b'"get ', b'"- '),
    (b"/a?b=1", b"/\xff%22", b"/a\\x22", b"/a b", b"http://h.example/", b"*", b"/\x1b[0m"),
    (b' HTTP/1.1"', b' HTTP/2.0"', b' HTTP/1.0"', b'"'),
    (b" 200 ", b" 304 ", b" 009 ", b" - "),
    (b"5", b"-", b"0", b"9999999999", b"99999999999"),
    (
        *(b' "/r" "curl"', b' "-" "curl"', b' "/r" "-"', b' "-" "-"', b' "" ""', b"", b' "/s" "x"'),
        *(b' "a\\" "b"', b' "/r" "\\x41"', b' "/r" "\x1b[0mb"', b' "/r" "cut'),
    ),
    (
        *(b"", b"\r", b" ", b"\n", b' "192.0.2.9"', b" 0.005 -", b' 7 "r" "s" 3ms'),
        *(b' 8080 123 "f" "b" "s" 0', b" 99 0.1 [up] " + b"a" * 32),
    ),
)


@st.composite
def lines(draw):
    choices = draw(st.dictionaries(st.integers(0, len(FIELDS) - 1), st.integers(1, 10), max_size=3))
    return b"".join(each[choices.get(at, 0) % len(each)] for at, each in enumerate(FIELDS))


def read(text, **options):
    reading = Reading("log", ReadOptions(**options))
    chunks = (text[at : at + 700] for at in range(0, len(text), 700))
    exchanges = list(read_lines(CommonLog([], reading), Content(chunks, reading)))
    reading.finish()
    return exchanges, reading.recording, reading.remedies


def read_generally(text, **options):
    with patch.multiple(plain_lines, _LINE=NEVER, _BARE_LINE=NEVER):
        return read(text, **options)


@given(st.lists(lines(), max_size=12), st.sampled_from([None, "X-Forwarded-For"]))
def test_lines_that_are_nearly_plain(drawn, header):
    text = LOG_LINE + b"\n".join(drawn * 2)
    assert read(text, client_header=header) == read_generally(text, client_header=header)


def test_a_real_log():
    text = gzip.decompress(shared("public/logs/apache-combined-10k.log.gz").read_bytes())[:500_000]
    assert read(text) == read_generally(text)


def test_like_lines_share_their_headers():
    *_, one, other = read(LOG_LINE * 2 + LOG_LINE.replace(b"/a?", b"/b?"))[0]
    assert (one.headers is other.headers, other.uri) == (True, b"/b?b=1")
