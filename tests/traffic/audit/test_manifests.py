"""Real servers' logs against their manifests, and against what was really sent."""

import json
from collections import Counter

import pytest

from tests.needs import shared
from tests.traffic.audit.writers import rules
from tests.traffic.support import manifest, read, request, truth
from wafsim.model.exchange import find_header

DAY = 1_798_156_800  # The start of the day of the recordings.


def recordings(folder):
    """Each file's manifest entry, and its exchanges paired with the number of the truth's line."""
    chosen = [entry for name, entry in manifest("recordings").items() if name.startswith(folder)]
    assert chosen
    for entry in chosen:
        exchanges, recording = read(shared(f"recordings/{entry['file']}"), strict=True)
        assert recording.requests == entry["requests"] == len({each.id for each in exchanges})
        numbers = entry.get("truth_lines", range(1, entry["requests"] + 1))
        yield entry, list(zip(exchanges, numbers, strict=True))


def as_apache_joins(headers):
    joined = {}
    for name, value in headers:
        joined[name] = joined[name] + b", " + value if name in joined else value
    return tuple(joined.items())


def is_v2(entry):
    return "v2" in entry["format"] or "apache" in entry["format"]


def test_audit_logs_give_what_was_sent():
    for entry, pairs in recordings("audit/"):
        sent, lacking = truth(entry["truth"]), set()
        for exchange, number in pairs:
            (*line, headers, body), status = sent[number - 1]
            where = entry["file"], number
            if not is_v2(entry) and status == 206:
                status = 200  # nginx applies a range after the engine has seen it.
            assert (list(request(exchange)[:3]), exchange.response.status) == (line, status), where
            if is_v2(entry):
                assert exchange.headers == as_apache_joins(headers), where
            else:
                assert Counter(exchange.headers) == Counter(headers), where
            assert ("body" in exchange.provenance.truncated) == (exchange.body != body), where
            assert exchange.mark("body") == "assumed" or body.startswith(exchange.body), where
            assert exchange.provenance.assumed <= {"body"}
            assert exchange.client.startswith("127.0.0.")
            assert exchange.server_port == (18010 if is_v2(entry) else 18000)
            lacking |= {number} if exchange.body != body else set()
        expected = {44} if "json" in entry["file"] else set()
        if "stock" in entry["file"]:
            expected = {44, 45} if is_v2(entry) else {n for _, n in pairs if sent[n - 1][0][4]}
        assert lacking == expected, entry["file"]


def test_error_logs_give_each_field_that_they_hold():
    for entry, pairs in recordings("error/"):
        sent = truth(entry["truth"])
        assert sum(len(rules(exchange)) for exchange, _ in pairs) == entry["alert_lines"]
        for exchange, number in pairs:
            (method, uri, version, headers, _), status = sent[number - 1]
            if is_v2(entry):
                assert (exchange.uri, exchange.mark("uri")) == (uri.split(b"?")[0], "truncated")
            else:
                assert request(exchange)[:3] == (method, uri, version)
            for name in (b"host", b"referer"):
                assert find_header(exchange.headers, name) == find_header(headers, name)
            assert exchange.response is None or exchange.response.status == status


@pytest.mark.parametrize("folder", ["audit/", "error/"])
def test_what_production_did(folder):
    lines = shared("recordings/alerts.jsonl").read_bytes().splitlines()
    for entry, pairs in recordings(folder):
        if entry["truth"] == "truth-small.jsonl":
            continue
        sent, version = truth(entry["truth"]), "2" if is_v2(entry) else "3"
        for exchange, number in pairs:
            expected = json.loads(lines[number - 1])[f"modsecurity_v{version}"]
            production, where = exchange.production, (entry["file"], number)
            assert set(rules(exchange)) == set(map(str, expected)), where
            assert production.blocked == (sent[number - 1][1] == 403), where
            assert (production.complete, production.engine) == (True, f"modsecurity{version}")
            assert production.rule_set == "OWASP_CRS/4.28.0" or not expected
            assert (exchange.mark("time"), 0 < exchange.time - DAY < 86400) == ("recorded", True)


def test_other_projects_logs():
    chosen = [each for each in manifest("public").values() if each["format"] == "modsec-audit"]
    assert chosen
    for entry in chosen:
        exchanges, _ = read(shared(f"public/{entry['file']}"), strict=True)
        first = {"method": exchanges[0].method.decode(), "uri": exchanges[0].uri.decode()}
        assert (len(exchanges), first) == (entry["requests"], entry["first"])
        assert all(each.mark("time") == "recorded" for each in exchanges)
