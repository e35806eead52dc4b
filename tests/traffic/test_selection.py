import json

import pytest

from tests.traffic.support import LOG_LINE
from wafsim.model.errors import WafsimError

NOON = 1772366400  # 2026-03-01T12:00:00Z


def trace(*rows):
    return b"\n".join(json.dumps({"method": "GET", "uri": "/"} | row).encode() for row in rows)


def selected(load, content, **options):
    exchanges, recording = load(content, **options)
    assert recording.selected == len(exchanges)
    return [int(exchange.id) for exchange in exchanges]


@pytest.mark.parametrize(
    ("hosts", "numbers"),
    [
        (["Shop.Example"], [1, 2, 6]),
        (["shop.example:8443"], [2]),
        (["*.shop.example"], [3]),
        (["[::1]", "myshop.example"], [4, 5]),
    ],
)
def test_hosts(load, hosts, numbers):
    sent = ["shop.example", "SHOP.example.:8443", "api.shop.example", "myshop.example", "[::1]:80"]
    absolute = {"uri": "http://shop.example/", "headers": {"Host": "myshop.example"}}
    content = trace(*({"headers": {"Host": host}} for host in sent), absolute, {})
    assert selected(load, content, hosts=tuple(hosts)) == numbers


def test_an_assumed_host_is_never_selected(load):
    with pytest.raises(
        WafsimError, match="none of the 1 requests is selected; no host was recorded"
    ):
        load(LOG_LINE, hosts=("*",))
    exchanges, recording = load(LOG_LINE + b"shop.example:80 " + LOG_LINE, hosts=("*",))
    assert [exchange.id for exchange in exchanges] == ["2"]
    assert any("host was not recorded: 1." in note for note in recording.notes)


@pytest.mark.parametrize(
    ("path", "numbers"),
    [("/api", [1, 2, 4, 5, 7]), ("/api/", [1, 2, 4, 5, 7]), ("/api*", [1, 2, 3, 4, 5, 7]),
     ("*.php", [6]), ("/*/v[1]", [2]), ("/", [1, 2, 3, 4, 5, 6, 7])],
)  # fmt: skip
def test_a_path_is_compared_as_a_server_chooses_a_location(load, path, numbers):
    uris = ["/api?x=.php", "/api/v[1]/a", "/apiary", "//%61pi/.", "/a/../api", "/api/../b.php"]
    content = trace(*({"uri": uri} for uri in [*uris, "https://shop.example/api"]))
    assert selected(load, content, paths=(path,)) == numbers


@pytest.mark.parametrize(
    "noon",
    ["2026-03-01T12:00", "2026-03-01 13:00:00+01:00", "2026-03-01T12:00:00Z", str(NOON),
     "[01/Mar/2026:07:00:00 -0500]", f"{NOON}000"],
)  # fmt: skip
def test_since_includes_its_moment_and_until_does_not(load, noon):
    content = trace({"time": NOON - 0.5}, {"time": NOON}, {"time": NOON + 1}, {})
    assert selected(load, content, since=noon) == [2, 3]
    assert selected(load, content, until=noon) == [1]


def test_every_kind_of_test_must_pass(load):
    rows = [{"uri": uri, "time": time} for uri in ("/a", "/b") for time in (0, NOON)]
    assert selected(load, trace(*rows), paths=("/b",), since="2026-03-01") == [4]


def test_a_time_without_a_zone_is_warned_of(load):
    _, recording = load(trace({"time": NOON, "assumed": ["time"]}), since="2026-03-01")
    assert "took to be in UTC: 1." in recording.warnings[0]


def test_an_empty_selection_says_what_there_is(load):
    content = trace({"time": NOON, "headers": {"Host": "shop.example"}})
    with pytest.raises(WafsimError, match=r"include shop\.example; they run from 2026-03-01T12:00"):
        load(content, hosts=("blog.example",), since="2027-01-01")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"since": "01/02/2026"}, "--since takes a time such as"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "must be earlier"),
        ({"hosts": ("https://shop.example",)}, "--host takes one name"),
        ({"paths": ("api",)}, "--path takes a path"),
    ],
)
def test_bad_options(load, options, cause):
    with pytest.raises(WafsimError, match=cause):
        load(trace({}), **options)
