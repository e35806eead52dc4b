import json

import pytest

from wafsim.traffic.content import Content
from wafsim.traffic.limits import MIB
from wafsim.traffic.logs.wrappers import unwrapped_lines, unwrapped_sample
from wafsim.traffic.reading import Reading

LINE = b'10.0.0.1 - - [25/Dec/2026:05:10:04 +0000] "GET /a: | b HTTP/1.1" 200 5'
NANOS = b"2026-12-25T05:10:04.123456789Z "


def unwrap(*lines, newline=b"\n"):
    reading = Reading("log")
    content = Content(iter([newline.join(lines)]), reading)
    found = [(position.number, line) for position, line in unwrapped_lines(content, reading, MIB)]
    return found, unwrapped_sample(content), reading.recording.skips


def docker(text, stream="stdout"):
    return json.dumps({"log": text.decode(), "stream": stream, "time": "t"}).encode()


@pytest.mark.parametrize(
    "prefix",
    [
        b"",
        b"Dec  5 05:10:04 web1 nginx: ",
        b"<190>Dec 25 05:10:04 web1 nginx: ",
        b"<134>Dec 25 05:10:04 haproxy[12]: ",
        b"Dec 05 05:10:04.123456 fd00::1 docker/web[12]: ",
        b"2026-12-25T05:10:04.123456+01:00 web1 apache2[7]: ",
        b"2026-12-25T05:10:04+0100 web1 caddy[7]: ",
        b"<134>1 2026-12-25T05:10:04Z web1 haproxy 12 - - ",
        b'90 <134>1 2026-12-25T05:10:04Z h a - - [x@1 a="\\"] b"][y@1] \xef\xbb\xbf',
        b"<6>",
        NANOS,
        b"2026-12-25T05:10:04.123Z ",
        NANOS + b"stderr F ",
        b"web-1  | ",
        b"\x1b[36mshop_web_1 |\x1b[0m ",
        b"[pod/web-5d/nginx] " + NANOS,
        b"Dec 25 05:10:04 web1 compose[1]: web-1  | " + NANOS,
    ],
)
def test_prefixes(prefix):
    assert unwrap(prefix + LINE, prefix, prefix + LINE) == ([(1, LINE), (3, LINE)], [LINE] * 2, [])


@pytest.mark.parametrize(
    "envelope",
    [
        {"log": LINE.decode() + "\r\n", "stream": "stdout", "time": "t"},
        {"log": LINE.decode(), "stream": "stdout", "time": "t"},
        {"log": {"offset": 0}, "message": "<190>Dec 25 05:10:04 web1 nginx: " + LINE.decode()},
        {"MESSAGE": LINE.decode(), "_PID": "1"},
        {"MESSAGE": list(LINE)},
    ],
)
def test_envelopes(envelope):
    assert unwrap(*[json.dumps(envelope).encode()] * 2)[0] == [(1, LINE), (2, LINE)]


@pytest.mark.parametrize(
    "line",
    [
        b'{"method": "GET", "uri": "/", "message": "hello"}',
        b'{"transaction": {"messages": [{"message": "a"}]}}',
        b'{"log": "cut',
        b"2026-12-25T05:10:04.123456Z balancer 10.0.0.1:5 - -1 -1 -1 503",
        b"2026/12/25 05:10:04 [error] 1#1: *1 text",
        b"[Fri Dec 25 05:10:04.123456 2026] [core:error] text",
    ],
)
def test_what_only_resembles_a_wrapper(line):
    assert unwrap(line)[0] == [(1, line)]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_pieces_are_joined_by_stream_with_their_spaces(newline):
    expected = [(2, b"other"), (1, b"a  b c"), (5, b"cut")]
    cri = [b"stdout P a ", b"stderr F other", b"stdout P  b", b"stdout F  c", b"stdout P cut"]
    assert unwrap(*(NANOS + line for line in cri), newline=newline)[0] == expected
    pieces = [docker(b"a "), docker(b"other\n", "stderr"), *map(docker, [b" b", b" c\n", b"cut"])]
    assert unwrap(*pieces, newline=newline)[0] == expected


def test_pieces_over_the_limit_are_one_skip():
    pieces = [NANOS + b"stdout P " + b"a" * 16384] * 70
    found, _, skips = unwrap(*pieces, NANOS + b"stdout F end", NANOS + b"stdout F next")
    assert found == [(72, b"next")]
    assert [(skip.first.number, skip.count) for skip in skips] == [(1, 1)]


def test_lines_that_rsyslog_folded_are_repeated():
    folded = b"Dec 25 05:10:04 web1 nginx: message repeated %d times: [ " + LINE + b"]"
    assert unwrap(folded % 2)[0] == [(1, LINE)] * 2
    assert len(unwrap(folded % 10**8)[0]) == 1
