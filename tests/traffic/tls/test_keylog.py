import gzip
import os
import random
import threading

import pytest

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import outline, read
from tests.traffic.tls.sessions import Site, write_identity
from tests.traffic.wire import Flow, get
from wafsim.model.errors import WafsimError
from wafsim.traffic import ReadOptions, Source, Traffic
from wafsim.traffic.capture import limits as capture_limits
from wafsim.traffic.tls import keylog, limits

OTHERS = b"".join(b"CLIENT_RANDOM %064x %096x\n" % (n, n) for n in range(3000))
PLAIN = Flow(1).whole(get(b"/plain"))
SAVED = {
    "CRLF and a BOM": lambda log: b"\xef\xbb\xbf" + log.split(b"\n", 1)[1].replace(b"\n", b"\r\n"),
    "UTF-16": lambda log: log.decode().encode("utf-16"),
    "upper case": bytes.upper,
    "indented, with blank lines": lambda log: log.replace(b"\n", b" \n\n\t"),
    "a cut-off last line": lambda log: log + OTHERS[:100],
    "no last newline": bytes.rstrip,
    "among others, twice": lambda log: OTHERS + log * 2 + OTHERS,
    "compressed": gzip.compress,
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Its packets, and its key log."""
    site = Site(tmp_path_factory.mktemp("site"))
    return site.connect().whole(get(b"/")), site.keylog.read_bytes()


@pytest.mark.parametrize("form", SAVED)
def test_key_logs_as_people_save_them(decrypt, session, form):
    packets, log = session
    exchanges, recording = decrypt(packets, SAVED[form](log))
    assert (outline(exchanges), recording.skips) == ([(b"/", 200)], [])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "cannot read it: No such file"),
        (lambda path: path.mkdir(), "cannot read it"),
        (lambda path: path.touch(), "the key log is empty"),
        (write_identity, "a private key or certificate"),
        (lambda path: path.write_bytes(wire.pcap(PLAIN)), "no line of the key log"),
        (lambda path: path.write_text("CLIENT_RANDOM c0ffee c0ffee\n"), "no line of the key log"),
    ],
    ids=["missing", "folder", "empty", "PEM", "capture", "short"],
)
def test_what_is_no_key_log_is_named_and_never_quoted(decrypt, tmp_path, make, cause):
    make(path := tmp_path / "file")
    with pytest.raises(WafsimError, match=cause) as raised:
        decrypt(PLAIN, path)
    assert raised.value.position.file == str(path)
    assert not any(word in raised.value.cause for word in ("c0ffee", "MIG", "BEGIN"))


def test_several_key_logs_are_parsed_once_for_several_captures(session, tmp_path, monkeypatch):
    packets, log = session
    paths = [tmp_path / name for name in ("one", "two", "capture")]
    for path, content in zip(paths, (OTHERS, log, wire.pcap(packets)), strict=True):
        path.write_bytes(content)
    opened, file_chunks = [], keylog.file_chunks
    monkeypatch.setattr(keylog, "file_chunks", lambda *a: opened.append(a[0]) or file_chunks(*a))
    options = ReadOptions(keylogs=tuple(map(str, paths[:2])))
    assert len(list(Traffic([Source(str(paths[2]))] * 3, options))) == 3
    assert tuple(opened) == options.keylogs


def test_too_many_secrets(decrypt, monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEYLOG_CONNECTIONS", 10)
    with pytest.raises(WafsimError, match="more than 10 connections"):
        decrypt(PLAIN, OTHERS)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("place", ["before", "after"])
def test_secrets_inside_a_capture(load, session, monkeypatch, place, pack):
    monkeypatch.setattr(capture_limits, "BATCH_BYTES", 0)
    packets, log = session
    blocks = b"".join(map(wire.secrets, log.splitlines()))
    exchanges, recording = load(pack(wire.pcapng(packets, **{place: blocks})))
    assert (outline(exchanges), recording.skips, recording.notes) == ([(b"/", 200)], [], [])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_secrets_that_come_too_late_in_a_pipe_are_pointed_out(session, tmp_path):
    packets, log = session
    os.mkfifo(pipe := tmp_path / "pipe")
    content = wire.pcapng(packets + PLAIN, after=wire.secrets(log))
    writer = threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True)
    writer.start()
    exchanges, recording = read(pipe)
    assert (len(exchanges), recording.skipped) == (1, 1)
    assert "instead of a pipe" in recording.notes[0]


def test_damaged_key_logs(load, session, tmp_path):
    (packets, log), chance, found = session, random.Random(4), 0
    capture = wire.pcap(packets)
    for number in range(ROUNDS // 2):
        (path := tmp_path / str(number)).write_bytes(damaged(log, chance))
        found += count_exchanges(load, capture, keylogs=(str(path),))
        found += count_exchanges(
            load, wire.pcapng(packets, after=damaged(wire.secrets(log), chance))
        )
        path.unlink()
    assert found > 0
