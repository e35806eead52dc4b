from dataclasses import replace

import pytest

from tests.traffic import wire
from tests.traffic.support import LOG_LINE, TRACE_LINE, skips
from wafsim.traffic import trace_line


@pytest.mark.parametrize(
    "content",
    [LOG_LINE, wire.pcap(wire.Flow().whole(wire.post(b"/\xff", b"\0\xe2\x80\xa8")[:-1]))],
    ids=["log", "capture"],
)
def test_a_converted_recording_keeps_everything(load, content):
    (original,), _ = load(content)
    line = trace_line(original)
    assert line.isascii()
    assert line.index(b"\n") == len(line) - 1
    (again,), _ = load(line)
    assert replace(again, position=None) == replace(original, position=None)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"method": "GET", "uri": "/', "cut off"),
        (b'{"method": "GET", "uri": "/"', "cut off"),
        (b"{'method': 'GET'}", "not JSON"),
        (b"[1]", "must be a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"id": ' + b"9" * 5000 + b"}", "too many digits"),
        (b'{"method": "GET", "uri": "/caf\xe9"}', "not UTF-8"),
        (b'{"method": "GET", "uri": "/", "headers": {"A": "1", "A": "2"}}', "appears twice"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_skipped_even_if_it_is_the_first(load, line, reason):
    exchanges, recording = load(line + b"\n" + TRACE_LINE)
    assert len(exchanges) == 1
    ((why, number, count),) = skips(recording)
    assert reason in why
    assert (number, count) == (1, 1)


def test_one_mistake_with_many_values_is_one_reason(load):
    lines = b"".join(b'{"method": "GET", "uri": "/", "label": %d}\n' % n for n in range(50))
    _, recording = load(TRACE_LINE + lines)
    assert skips(recording) == [('"label" must be "benign" or "attack", not 0', 2, 50)]


def test_requests_without_headers_are_pointed_out(load):
    exchanges, recording = load(b'{"method": "GET", "uri": "/"}\n' + TRACE_LINE)
    assert exchanges[0].headers == ()
    assert recording.notes[0].startswith("Requests without any header: 1.")


@pytest.mark.parametrize("layout", ["[%s, %s]", "[\n%s,\n%s\n]\n", "%s\n%s\n"])
def test_an_array_or_pretty_printed_objects_are_a_trace_too(load, layout):
    one = '{\n "method": "GET", "uri": "/", "headers": {"A": "1"}, "label": "attack"\n}'
    [exchange], recording = load((layout % (one, one.replace('"1"', '"1", "A": "2"'))).encode())
    assert (exchange.headers, exchange.label) == (((b"A", b"1"),), "attack")
    assert (recording.format, recording.skipped) == ("trace", 1)
