"""However traffic is cut, the run is that of reading it in one go."""

import gzip
import json

import pytest

from tests.engines.harness import SETTINGS, rule_file
from tests.engines.scenarios.parts import rule
from tests.needs import shared
from tests.replay.inline import InlineCrew, Unsplit, replayed
from tests.traffic.support import LOG_LINE, TRACE_LINE
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.runs import keepsakes, packed_rows
from wafsim.traffic import ReadOptions, Source, Traffic, limits, stretches
from wafsim.workflows import bundled

JUNK = b"no request here\n"
POST = b'198.51.100.1 - - [25/Dec/2026:05:10:09 +0000] "POST /b HTTP/2.0" 302 - "-" "-"\n'
MIXED = (LOG_LINE * 3 + JUNK + b"\n" + POST + LOG_LINE.replace(b"GET /a?b=1 HTTP/1.1", b"-")) * 6


@pytest.fixture(scope="module")
def crew():
    rules = rule(1, "ARGS", "1", "deny") + rule(2, "UNIQUE_ID", "[0-4]$")
    with rule_file(SETTINGS + rules) as path:
        return InlineCrew(NativeSpec.from_options(EngineOptions((path,), timed=False)), 2)


@pytest.fixture
def same(crew, tmp_path):
    def check(*files, sizes=(1, 500), label=None, **options):
        paths = [tmp_path / str(n) if isinstance(f, bytes) else f for n, f in enumerate(files)]
        for path, content in zip(paths, files, strict=True):
            if path is not content:
                path.write_bytes(content)
        traffic = [Source(str(path), label) for path in paths], ReadOptions(**options)
        whole = replayed(Unsplit(Traffic(*traffic)), crew, 2**20)
        for size in sizes:
            crew.tasks.clear()
            assert replayed(Traffic(*traffic), crew, size) == whole
            assert any(isinstance(task.traffic, stretches.Stretch) for task, _ in crew.tasks)
        return whole

    return check


def test_ids_run_on_over_skips_and_files_of_any_kind(same):
    named = b'{"id": "a\\udc80", "method": "GET", "uri": "/?a=1", "expect": {"match": [1]}}\n'
    array = b"[" + TRACE_LINE + b"]"
    run = same(MIXED, TRACE_LINE + named + TRACE_LINE[:-1], array, MIXED, label="benign")
    assert [row[1] for row in run["requests"]][24:29] == ["25", b"a\xed\xb2\x80", "27", "28", "29"]
    assert json.loads(run["exchanges"][-1][1])["id"] in ("51", "52")
    assert [(each.first.number, each.count) for each in run["facts"][0][3].skips] == [
        (4, 6),
        (7, 6),
    ]


@pytest.mark.parametrize(
    "content",
    [
        MIXED.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + MIXED.replace(b"\n", b"\r\n"),
        MIXED.decode().encode("utf-16"),
        gzip.compress(MIXED),
    ],
    ids=["CR", "CRLF", "UTF-16", "gzip"],
)
def test_a_file_as_people_save_it(same, content):
    assert len(same(content)["requests"]) == 24


def test_real_logs_of_every_dialect(same):
    logs = [*shared("public/logs").iterdir(), *shared("recordings/access").iterdir()]
    small = [path for path in logs if path.stat().st_size < 60_000 and "modsec" not in path.name]
    run = same(*sorted(small), sizes=[1500])
    assert len({recording.format for recording in run["facts"][0]}) >= 10


def test_what_a_line_teaches_holds_for_later_stretches(same):
    first = b"#Fields: c-ip cs-method cs-uri-stem\n" + b"::1 GET /a\n" * 9
    run = same(first + b"#Fields: cs-uri-stem cs-method\n" + b"/b PUT\n" * 9, sizes=(1, 30))
    assert [row[6] for row in run["requests"]] == [b"GET"] * 9 + [b"PUT"] * 9


def test_a_line_in_pieces_is_joined_over_stretches(same):
    start = b"2026-12-25T05:10:04.000000000Z stdout "
    pieces = start + b"P " + LOG_LINE[:60] + b"\n" + start + b"F " + LOG_LINE[60:]
    run = same(pieces * 5 + start + b"P " + POST)
    assert [row[3] for row in run["requests"]] == [1, 3, 5, 7, 9, 11]


def test_a_custom_format(same):
    run = same(b"GET /a 200\nwhat?\nGET /b 404\nhow?\n" * 3, log_format="%m %U %>s", sizes=[1])
    assert [each.count for each in run["facts"][0][0].skips] == [6]


def test_selection_and_the_real_client(same):
    forwarded = LOG_LINE.replace(b"\n", b' "192.0.2.99"\n')
    run = same(MIXED + forwarded, paths=("/a",), client_header="X-Forwarded-For")
    assert [(row[1], row[5]) for row in run["requests"]][-2:] == [
        ("23", "203.0.113.7"),
        ("25", "192.0.2.99"),
    ]
    assert "they run from 2026-12-25T05:10:04Z to 2026-12-25T05:10:09Z" in same(
        MIXED, since="2027-01-01"
    )
    assert "hosts include shop.example" in same(TRACE_LINE * 3, hosts=("other",))


def test_the_first_error_is_told_though_a_later_one_is_found_sooner(same, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLE_BYTES", 200)
    cut_off = gzip.compress(LOG_LINE * 8 + JUNK + LOG_LINE, 0)[:-30]
    assert "/0:9: the line is not" in same(cut_off, strict=True)
    assert "/0:4: the line is not" in same(MIXED, b"", strict=True)
    assert "/1: " in same(MIXED, b"")
    reasons = [each.reason[:12] for each in same(cut_off)["facts"][0][0].skips]
    assert reasons[:2] == ["the line is ", "the gzip dat"]


def test_limits_count_over_the_whole_file(same, monkeypatch):
    monkeypatch.setattr(keepsakes, "MAX_FLAGGED_KEPT", 7)
    monkeypatch.setattr(limits, "MAX_SKIP_REASONS", 1)
    monkeypatch.setattr(limits, "MAX_SKIPS_IN_A_ROW", 40)
    run = same(MIXED)
    assert (len(run["exchanges"]), run["facts"][0][0].skips[1].reason) == (7, "other reasons")
    assert ":43: gave up after 40" in same(LOG_LINE * 2 + JUNK * 50)


def test_a_stretch_with_too_many_requests_is_read_in_the_main_process(same, monkeypatch):
    monkeypatch.setattr(stretches, "MOST_REQUESTS", 4)
    tag = b"Dec 25 05:10:04 web nginx: "
    repeated = tag + b"message repeated 9 times: [ " + POST.strip() + b"]\n"
    assert len(same((tag + LOG_LINE + JUNK + repeated) * 3)["requests"]) == 30


def test_rows_travel_where_sqlite_cannot_serialize(same, monkeypatch):
    usual = same(MIXED, bundled.DEMO_CAPTURE, sizes=[])
    monkeypatch.setattr(packed_rows, "_CAN_SERIALIZE", False)
    assert same(MIXED, bundled.DEMO_CAPTURE, sizes=[]) == usual
