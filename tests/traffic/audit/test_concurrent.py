import gzip
import os

import pytest

from tests.traffic.audit.writers import line, noted, uris, v2_entry, v2_record
from tests.traffic.support import LOG_LINE, skips
from wafsim.model.errors import WafsimError
from wafsim.traffic import ReadOptions, Source, Traffic
from wafsim.traffic.files import opened
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import resolve

MINUTE = "20270115/20270115-0800"
# By the index b, c, a; by time c, b, a; by name a, b, c.
INDEXED, TIMED = [b"/b", b"/c", b"/a"], [b"/c", b"/b", b"/a"]
TIMES = {"b": b"08:00:00.2", "c": b"08:00:00.1", "a": b"08:00:00.3"}
INDEX_LINES = {
    "v2": 'h ::1 - - [15/Jan/2027:08:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "-" {id} "-" '
    "/www/{path} 0 99 md5:0f L\n",
    "v3": 'h ::1 - [15/Jan/2027:08:00:00 +0000] "GET /" HTTP/1.1" 200 5 - "a" {id} - '
    "/far/away//{path} 0 99.000000 md5:0f\n",
    "coraza": '::1  - - [2027/01/15 08:00:00]\n "GET / "\n 200\n{id} - /far/away/{path}\n',
}


def index_lines(ids, style="v2"):
    lines = (INDEX_LINES[style].format(id=id, path=f"{MINUTE}/20270115-080000-{id}") for id in ids)
    return "".join(lines).encode()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def entry(home, id):
    return home / "store/www" / MINUTE / f"20270115-080000-{id}"


@pytest.fixture
def home(tmp_path):
    for id, time in TIMES.items():
        put(entry(tmp_path / "waf", id), v2_entry(b"/" + id.encode(), time=time))
    put(tmp_path / "waf/index.log", index_lines("bca"))
    return tmp_path / "waf"


def read(path, **options):
    traffic = Traffic([Source(str(path))], ReadOptions(**options))
    found = uris(traffic)
    (recording,) = traffic.recordings
    assert traffic.progress() == 1
    return found, recording


@pytest.mark.parametrize("style", INDEX_LINES)
@pytest.mark.parametrize("name", [".", "..", "index.log", "*", "**", "*.log"])
def test_each_way_to_name_it_with_its_index(home, name, style):
    put(home / "index.log", index_lines("bca", style))
    found, recording = read(home / name, strict=True)
    assert (found, recording.format, recording.notes) == (INDEXED, "audit-concurrent", [])


@pytest.mark.parametrize("name", ["store", f"store/www/{MINUTE}", "store/*/*/*/*"])
def test_without_the_index_entries_come_in_time_order(home, name):
    assert read(home / name, strict=True)[0] == TIMED


def test_equal_times_go_by_when_the_files_were_written(home):
    for age, id in enumerate("cab"):
        os.utime(put(entry(home, id), v2_entry(b"/" + id.encode())), (age, age))
    assert read(home / "store")[0] == [b"/c", b"/a", b"/b"]


def test_one_entry(home):
    found, recording = read(entry(home, "c"))
    assert (found, recording.path) == ([b"/c"], str(entry(home, "c")))


def test_a_relative_name(home, monkeypatch):
    monkeypatch.chdir(home)
    assert read("index.log")[0] == INDEXED


def test_sources_are_joined(home, tmp_path):
    index = (home / "index.log").rename(put(tmp_path / "elsewhere/index.log", b""))
    other = put(tmp_path / "access.log", LOG_LINE)
    names = [other, entry(home, "a"), home / "store", index, index]
    resolved = resolve([Source(str(name)) for name in names])
    assert [source.path for source, _ in resolved] == [str(other), str(entry(home, "a"))]
    (store,) = resolved[1][1]
    with opened(store, Reading(store.name)) as file:
        assert uris(file.exchanges) == INDEXED
    assert list(store.paths) == [str(index), *(str(entry(home, id)) for id in "bca")]


def test_rotated_compressed_and_overlapping_indexes(home):
    put(home / "index.log.2.gz", gzip.compress(index_lines("b")))
    put(home / "index.log.1", index_lines("bc"))
    put(home / "index.log", index_lines("a").replace(b"\n", b"\r\n"))
    assert read(home, strict=True)[0] == INDEXED
    assert read(home / "index.log.1", strict=True)[0] == INDEXED[:2]


def test_files_that_are_gone_are_skipped_and_unlisted_ones_are_read(home):
    put(home / "index.log", index_lines("bxyc") + b"junk\n")
    put(home / "store/www/20270114/20270114-0800/20270114-080000-old", v2_entry(b"/old"))
    found, recording = read(home)
    assert found == [b"/old", *INDEXED]
    assert skips(recording) == [
        ("the file that the index names is not at hand", 2, 2),
        ("the line of the index names no entry", 5, 1),
    ]
    assert noted(recording, "does not name, read in the order of their times: 2")
    with pytest.raises(WafsimError, match=r"index\.log:2: the file that the index names"):
        read(home, strict=True)


def test_json_compressed_and_damaged_entries(home):
    entry(home, "b").unlink()
    put(entry(home, "b.gz"), gzip.compress(line(v2_record("/b"))))
    put(entry(home, "c"), b"")
    put(entry(home, "a"), line(v2_record())[:50])
    found, recording = read(home)
    assert found == [b"/b"]
    assert [skip.first.file[-1] for skip in recording.skips] == ["c", "a"]


def test_an_entry_that_vanishes_is_skipped(home):
    traffic = Traffic([Source(str(home))])
    entry(home, "c").unlink()
    assert uris(traffic) == [b"/b", b"/a"]
    assert traffic.recordings[0].skips[0].reason.startswith("cannot read it")


def test_an_index_does_not_lead_out_of_its_folder(home, tmp_path):
    index = tmp_path / "alone/index.log"
    put(index, index_lines("b").replace(b"/www/", b"/../waf/store/www/"))
    index.write_bytes(
        index.read_bytes() + index_lines("c").replace(b"/www", bytes(home / "store/www"))
    )
    (index.parent / "link").symlink_to(home / "store")
    (index.parent / "20270115-080000-b").symlink_to(entry(home, "b"))
    assert [path for each in resolve([Source(str(index))])[0][1] for path in each.paths] == [
        str(index)
    ]
    with pytest.raises(WafsimError, match="index of a concurrent audit log, and none of the files"):
        read(index)


def test_two_stores_and_a_dated_access_log_stay_apart(home):
    put(home.parent / "other" / MINUTE / "20270115-080000-x", v2_entry(b"/x"))
    put(home.parent / "other/index", index_lines("x"))
    put(home.parent / "20270115-080000-access.log", LOG_LINE)
    traffic = Traffic([Source(str(home.parent))])
    assert uris(traffic) == [b"/a?b=1", b"/x", *INDEXED]
    assert [recording.requests for recording in traffic.recordings] == [1, 1, 3]


def test_entries_copied_into_one_folder(tmp_path):
    for name in (b"22222222", b"11111111"):
        put(tmp_path / f"20270115-080000-id{name.decode()}", v2_entry(b"/" + name, name=name))
    put(tmp_path / "index", index_lines(["id22222222", "id11111111"]))
    assert read(tmp_path, strict=True)[0] == [b"/22222222", b"/11111111"]


def test_an_access_log_that_ends_in_an_entrys_path_is_no_index(load):
    path = f" /{MINUTE}/20270115-080000-a\n".encode()
    assert load(LOG_LINE.replace(b"\n", path))[1].format == "access-log"
