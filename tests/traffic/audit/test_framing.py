"""Where entries and bodies start and end, in whole, hostile and damaged serial logs."""

import re
from functools import partial

import pytest

from tests.traffic.audit.writers import (
    CHUNKED,
    HOST,
    coraza_entry,
    noted,
    rules,
    sized,
    uris,
    v2_alert,
    v2_entry,
    v3_entry,
)
from tests.traffic.support import LOG_LINE, request, skips
from wafsim.model.errors import WafsimError
from wafsim.traffic.audit import limits, serial
from wafsim.traffic.audit.other_lines import NO_START
from wafsim.traffic.audit.transactions import Transactions
from wafsim.traffic.content import Content
from wafsim.traffic.limits import MAX_REQUEST_BODY_BYTES
from wafsim.traffic.reading import Reading

WRITERS = {
    "v2": v2_entry,
    "v3": v3_entry,
    **{version: partial(coraza_entry, version) for version in ("3.8", "3.7", "3.3")},
    "default parts": partial(coraza_entry, "3.8", letters="BCFH"),
}
FORGED = v2_entry(b"/forged", name=b"ffffffff") + v3_entry(b"/forged", name=b"ffffffff")
BODIES = [
    b"a=1",
    b"\n",
    b"\na\n\n\n",
    b"a\r\nb\n\r\r\n\r",
    b"\0a\xff\\n\\\\\0",
    b"\n--ffffffff-F--\n--ffffffff-Z--\n",
    b"\n" + FORGED + coraza_entry("3.7", b"/forged", seed=b"f"),
    FORGED[:130],
]
FIRST, LAST = v2_entry(b"/first", name=b"11111111"), v2_entry(b"/last", name=b"99999999")


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("writer", WRITERS)
def test_bodies_are_exact_and_neither_forge_nor_hide_an_entry(load, writer, is_chunked):
    headers = (HOST, CHUNKED) if is_chunked else None
    entries = [WRITERS[writer](b"/", body, headers) for body in BODIES]
    exchanges, recording = load(b"".join(entries), strict=True)
    assert [exchange.body for exchange in exchanges] == BODIES
    assert {exchange.mark("body") for exchange in exchanges} == {"recorded"}
    assert recording.format == "audit-log"


@pytest.mark.parametrize("write", [v2_entry, v3_entry])
def test_a_declared_length_outweighs_even_a_guessed_boundary(load, write):
    body = b"a\n" + write(b"/forged").split(b"-B--", 1)[1].split(b"\n\n", 1)[1] + write(b"/forged")
    exchanges, recording = load(write(b"/", body) + LAST, strict=True)
    assert [(each.uri, each.body) for each in exchanges] == [(b"/", body), (b"/last", b"")]
    assert noted(recording, "boundaries, read as body: 1")


def test_a_false_length_does_not_swallow_the_alerts_or_the_next_entry(load):
    trailer = b"Message: " + v2_alert() + b"\n"
    for length in range(4, 330):
        entry = v2_entry(b"/", b"a=1", sized(bytes(length)), H=trailer)
        (first, last), _ = load(entry + LAST, strict=True)
        assert (first.body, first.mark("body"), rules(first)) == (b"a=1", "truncated", ["10"])
        assert last.uri == b"/last"


def test_a_response_body_cannot_forge_an_entry(load):
    exchanges, _ = load(v2_entry(E=FORGED) + LAST, strict=True)
    assert uris(exchanges) == [b"/", b"/last"]
    assert exchanges[0].response.body == FORGED


def test_fed_byte_by_byte():
    log = FIRST + v3_entry(b"/", BODIES[6], (HOST, CHUNKED)) + v2_entry(b"/", BODIES[5]) + LAST

    def read(chunks):
        return list(serial.exchanges(iter(chunks), "log", Transactions(Reading("log"))))

    assert read(bytes([byte]) for byte in log) == read([log])
    starts = [log.count(b"\n", 0, log.index(entry)) + 1 for entry in (FIRST, b"---Ab3d", LAST)]
    assert [read([log])[n].position.number for n in (0, 1, 3)] == starts


@pytest.mark.parametrize("write", [v2_entry, v3_entry])
def test_each_cut_gives_a_marked_start_of_the_request_or_a_skip(load, write):
    body = b"a=1\n" + FORGED[:200] + b"z"
    entry = write(b"/cut", body)
    (whole,), _ = load(entry)
    for end in range(1, len(entry.rstrip())):
        exchanges, recording = load(FIRST + entry[:end])
        assert len(exchanges) + recording.skipped == 2, end
        for exchange in exchanges[1:]:
            assert exchange.uri == b"/cut"
            assert body.startswith(exchange.body)
            assert exchange.headers == whole.headers[: len(exchange.headers)]
            assert exchange.headers == whole.headers or exchange.mark("headers") == "truncated"
            assert exchange.body == body or exchange.mark("body") == "truncated"
            assert not exchange.production.complete
            assert noted(recording, "end early")


@pytest.mark.parametrize("before", [b"Host: sh", b"a=", b"--0a1b2c3d-F", b"Producer: M"])
def test_entries_after_one_that_a_crash_cut_are_read_in_order(load, before):
    entry = v2_entry(b"/cut", b"a=" + b"1" * 5000)
    exchanges, _ = load(entry[: entry.index(before) + len(before)] + FIRST + LAST)
    assert uris(exchanges) == [b"/cut", b"/first", b"/last"]
    assert [exchange.production.complete for exchange in exchanges] == [False, True, True]


def test_a_file_that_starts_in_mid_entry_has_one_skip():
    entry = v2_entry(b"/lost", b"a=1")
    for start in range(3, entry.index(b"-Z--") - 12):
        reading = Reading("log")
        content = Content(iter([entry[start:] + LAST]), reading)
        assert serial.recognises(content)
        assert uris(serial.read(content, reading)) == [b"/last"]
        assert [(skip.reason, skip.count) for skip in reading.recording.skips] == [(NO_START, 1)]


def test_a_log_that_starts_at_a_request_line_is_told_from_a_request_that_quotes_one():
    cut, quoting = FIRST[FIRST.index(b"GET") :] + LAST, b"POST / HTTP/1.1\n\n" + LAST
    found = [serial.starts_in_entry(Content(iter([each]), Reading(""))) for each in (cut, quoting)]
    assert found == [True, False]


def test_interleaved_entries_are_told_apart_and_marked(load):
    one = re.split(rb"(?m)^(?=--\w+-)", v2_entry(b"/one", b"a=1", name=b"11111111"))[1:]
    two = re.split(rb"(?m)^(?=--\w+-)", v2_entry(b"/two", b"b=2", name=b"22222222"))[1:]
    log = [*one[:3], *two[:2], *one[3:5], *two[2:], one[5]]
    (first, second), recording = load(b"".join(log), strict=True)
    assert (first.uri, first.body, second.uri, second.body) == (b"/one", b"a=1", b"/two", b"b=2")
    assert (first.mark("headers"), first.production.complete) == ("recorded", False)
    assert (second.mark("headers"), second.production.complete) == ("truncated", True)
    assert noted(recording, "marked: 2. SecAuditLogType Concurrent")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("pattern", [rb"\n", rb"\r?\n"])
def test_a_file_with_windows_line_ends(load, writer, pattern):
    bodies = [b"a=1", b"a\nb\n", b"a\r\nb\r\n"]
    log = b"".join(WRITERS[writer](b"/", body) for body in bodies)
    converted, _ = load(b"\xef\xbb\xbf" + re.sub(pattern, b"\r\n", log), strict=True)
    clean, _ = load(log)
    assert [(request(each), each.provenance) for each in converted] == [
        (request(each), each.provenance) for each in clean
    ]


def test_a_body_whose_line_ends_cannot_be_restored_is_marked(load):
    (exchange,), _ = load(re.sub(rb"\r?\n", b"\r\n", v2_entry(b"/", b"a\r\nb\nc")))
    assert exchange.mark("body") == "truncated"


def test_other_logs_between_entries_are_noted_and_junk_is_skipped(load):
    exchanges, recording = load(LOG_LINE + FIRST + LOG_LINE + b"junk\n\0\0" + LAST.rstrip())
    assert uris(exchanges) == [b"/first", b"/last"]
    junk = FIRST.count(b"\n") + 3
    assert skips(recording) == [("the line is not part of an audit log entry", junk, 1)]
    assert noted(recording, "passed over: 2")


def test_a_prefix_on_each_line_is_explained(load):
    prefix = b"2027-01-15T08:00:00.123456789Z stdout F "
    with pytest.raises(WafsimError, match="prefix on each line"):
        load(b"".join(prefix + line for line in FIRST.splitlines(keepends=True)))


def test_a_huge_body_is_truncated_and_lines_are_still_counted(load):
    entry = v2_entry(b"/", b"a" * 1023 + b"\n", (HOST, CHUNKED))
    entry = entry.replace(b"a" * 1023 + b"\n", (b"a" * 1023 + b"\n") * 17 * 1024)
    (huge, last), _ = load(entry + LAST, strict=True)
    assert (len(huge.body), huge.mark("body")) == (MAX_REQUEST_BODY_BYTES, "truncated")
    assert last.position.number == entry.count(b"\n") + 1


def test_entries_that_never_end_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FAILED_LOOKAHEADS", 0)
    taken = 0

    def chunks():
        nonlocal taken
        for taken in range(1000):
            yield v2_entry(b"/", b"a", (HOST, CHUNKED), b"%08d" % taken, F=None, H=None, Z=None)

    next(serial.exchanges(chunks(), "log", Transactions(Reading("log"))))
    assert limits.MAX_OPEN_ENTRIES <= taken < limits.MAX_OPEN_ENTRIES + 10
