import bz2
import gzip
import lzma
import random

import pytest
import zstandard

from tests.traffic.support import LOG_LINE
from wafsim.model.errors import WafsimError
from wafsim.traffic import Source, Traffic, limits
from wafsim.traffic.compression import decompressed
from wafsim.traffic.reading import Reading

CODECS = {
    "gzip": gzip.compress,
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: zstandard.ZstdCompressor(write_checksum=True).compress(data),
}
each_codec = pytest.mark.parametrize("name", CODECS)
NOISE = random.Random(1).randbytes(150_000).hex().encode()


def expand(data, step=65536):
    reading = Reading("file")
    chunks = (data[at : at + step] for at in range(0, len(data), step))
    content = b"".join(decompressed(chunks, reading))
    return content, [skip.reason for skip in reading.recording.skips]


@each_codec
@pytest.mark.parametrize("step", [1, 65536])
def test_members_are_joined(name, step):
    members = [b"one\n", b"", b"two\n" * 50_000]
    assert expand(b"".join(map(CODECS[name], members)) + bytes(8), step) == (b"".join(members), [])


@each_codec
def test_recognised_by_content(load, name):
    assert load(CODECS[name](LOG_LINE))[0] == load(LOG_LINE)[0]


def test_zstd_may_start_with_a_skippable_frame():
    assert expand(b"\x50\x2a\x4d\x18\x04\0\0\0abcd" + CODECS["zstd"](b"text")) == (b"text", [])


def test_compressed_twice_but_not_without_end():
    twice = gzip.compress(lzma.compress(b"text"))
    assert expand(twice) == (b"text", [])
    with pytest.raises(WafsimError, match="times over"):
        expand(gzip.compress(twice))


@each_codec
def test_cut_off_data_gives_its_start_and_says_so(name):
    content, reasons = expand(CODECS[name](NOISE)[:-2000])
    assert len(content) > 50_000
    assert NOISE.startswith(content)
    assert reasons == [f"the {name} data is cut off, so the end of the file is missing"]


def test_cut_off_before_any_content_names_the_cause(load):
    with pytest.raises(WafsimError, match="gzip data is cut off"):
        load(gzip.compress(LOG_LINE)[:12])


@each_codec
def test_damage_is_an_error(name):
    data = bytearray(CODECS[name](NOISE))
    data[len(data) // 2] ^= 0x55
    with pytest.raises(WafsimError, match=f"cannot decompress the {name} data"):
        expand(bytes(data))


def test_bytes_after_the_end_are_reported():
    content, reasons = expand(gzip.compress(b"text") + LOG_LINE)
    assert (content, reasons) == (
        b"text",
        ["the bytes after the end of the gzip data are not gzip"],
    )


@each_codec
def test_a_bomb_is_refused_before_it_is_parsed(name, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MIB)
    bomb = CODECS[name](b"\n" * 8 * limits.MIB)
    passed_on = []
    with pytest.raises(WafsimError, match="decompression bomb"):
        passed_on.extend(decompressed(iter([bomb]), Reading("file")))
    assert sum(map(len, passed_on)) <= limits.MIB


def test_a_bomb_is_refused_at_the_real_limits(load):
    with pytest.raises(WafsimError, match="decompression bomb"):
        load(gzip.compress(LOG_LINE) + gzip.compress(b"x\n" * limits.MIB) * 2000)


def test_ordinary_content_may_exceed_the_allowance(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MIB)
    assert expand(gzip.compress(NOISE * 10, 1)) == (NOISE * 10, [])


def test_a_bomb_of_valid_lines_is_refused_before_any_is_read(tmp_path):
    member = gzip.compress(LOG_LINE * (limits.MIB // len(LOG_LINE)))
    assert limits.MIB / len(member) < limits.MAX_EXPANSION_RATIO
    (tmp_path / "bomb").write_bytes(member * 1000)
    with pytest.raises(WafsimError, match="decompression bomb"):
        next(iter(Traffic([Source(str(tmp_path / "bomb"))])))
