import codecs

import pytest

from tests.traffic.support import LOG_LINE, TRACE_LINE, request, skips
from wafsim.traffic import limits
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading

SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text,
    "joined with boms": lambda text: b"".join(codecs.BOM_UTF8 + x for x in text.splitlines(True)),
    "powershell": lambda text: ("\ufeff" + text.decode().replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text.decode()).encode("utf-16-be"),
    "utf-32": lambda text: text.decode().encode("utf-32"),
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "blank lines": lambda text: b"\n \n" + text.replace(b"\n", b" \n\n"),
    "no final newline": bytes.rstrip,
    "copytruncate": lambda text: bytes(2 * limits.SAMPLE_BYTES + 5) + text,
}


@pytest.mark.parametrize("line", [LOG_LINE, TRACE_LINE], ids=["log", "trace"])
@pytest.mark.parametrize("how", SAVED_AS)
def test_how_text_was_saved_changes_nothing(load, line, how):
    exchanges, recording = load(SAVED_AS[how](line * 2))
    assert list(map(request, exchanges)) == list(map(request, load(line * 2)[0]))
    assert recording.skips == []


@pytest.mark.parametrize("step", [1, 3, 1000])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lines_in_any_split(step, encoding):
    data = "é1\r\n\nfar too long\n日本".encode(encoding)
    reading = Reading("file")
    content = Content((data[at : at + step] for at in range(0, len(data), step)), reading)
    lines = [(position.number, line.decode()) for position, line in content.lines(8)]
    assert lines == [(1, "é1"), (4, "日本")]
    assert [skip.first.number for skip in reading.recording.skips] == [3]


def test_an_endless_line_is_skipped(load):
    exchanges, recording = load(LOG_LINE + b"a" * 3 * limits.MIB + b"\n" + LOG_LINE)
    assert len(exchanges) == 2
    assert skips(recording) == [("the line is longer than 1 MiB", 2, 1)]


def test_a_first_record_longer_than_the_sample_is_recognised(load):
    body = b"a" * 3 * limits.SAMPLE_BYTES
    exchanges, _ = load(b'{"body": "%s", "method": "POST", "uri": "/"}' % body)
    assert exchanges[0].body == body
