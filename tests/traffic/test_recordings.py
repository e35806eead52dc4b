"""Real servers' logs and captures against their manifests, and against what was really sent."""

import pytest

from tests.needs import shared
from tests.traffic.support import manifest, read, request, truth
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import find_header

LOG_FORMATS = {"common", "combined", "vhost-combined", "ingress-nginx", "traefik-clf"}


def entries(folder, wanted):
    found = [(shared(f"{folder}/{name}"), entry) for name, entry in manifest(folder).items()]
    found = [(path, entry) for path, entry in found if wanted(entry)]
    assert found
    return found


def test_captures_give_what_was_sent_in_order():
    sent = truth()
    for path, entry in entries("recordings", lambda entry: entry.get("protocol") == "http1"):
        whole = entry.get("truth_lines", range(1, len(sent) + 1))
        partial = entry.get("partial_truth_lines", [])
        exchanges, _ = read(path)
        assert len(exchanges) == entry["requests"] + len(partial), path
        for number, exchange in zip(sorted([*whole, *partial]), exchanges, strict=True):
            expected, status = sent[number - 1]
            cut = {part for part in exchange.provenance.truncated if "response" not in part}
            assert bool(cut) == (number in partial), (path, number)
            assert exchange.response.status == status, (path, number)
            assert exchange.server_port == entry["server_port"]
            if not cut:
                assert request(exchange) == expected, (path, number)
                continue
            assert request(exchange)[:3] == expected[:3]
            assert expected[4].startswith(exchange.body)
            for (name, value), sent_header in zip(exchange.headers, expected[3], strict=False):
                is_cut = exchange.mark(f"header:{name.decode().lower()}") == "truncated"
                assert (name, value) == sent_header or (is_cut and sent_header[1].startswith(value))


def test_every_copy_of_one_run_gives_the_same_responses_and_times():
    reference, _ = read(shared("recordings/pcap/ethernet.pcap"))
    for name in ("ethernet.pcapng", "any-sll1.pcap", "any-sll2.pcap", "nanosecond.pcap"):
        exchanges, recording = read(shared(f"recordings/pcap/{name}"))
        assert (recording.skips, recording.notes) == ([], [])
        for exchange, expected in zip(exchanges, reference, strict=True):
            assert exchange.response == expected.response
            assert exchange.client_port == expected.client_port
            assert exchange.time == pytest.approx(expected.time, abs=0.01, rel=0)


def test_encrypted_and_http2_captures_say_why_they_give_nothing():
    for path, entry in entries(
        "recordings", lambda entry: entry.get("protocol", "http1") != "http1"
    ):
        with pytest.raises(WafsimError, match="TLS" if "tls" in entry["protocol"] else "HTTP/2"):
            read(path)


@pytest.mark.parametrize(
    "name", ["nginx-combined", "apache-common", "apache-combined", "apache-vhost_combined"]
)
def test_logs_give_each_field_that_they_hold(name):
    exchanges, recording = read(shared(f"recordings/access/{name}.log"))
    assert len(exchanges) == manifest("recordings")[f"access/{name}.log"]["requests"]
    assert recording.skips == []
    held = [] if name == "apache-common" else [b"user-agent", b"referer"]
    held += [b"host"] if "vhost" in name else []
    for exchange, (expected, status) in zip(exchanges, truth(), strict=True):
        assert request(exchange)[:3] == expected[:3]
        assert exchange.response.status == status
        for header in (b"host", b"user-agent", b"referer"):
            assert (exchange.mark(f"header:{header.decode()}") == "recorded") == (header in held)
        for header in held:
            sent = find_header(expected[3], header)
            if sent is not None or header != b"host":
                assert find_header(exchange.headers, header) == sent


def test_truth_is_a_trace():
    exchanges, _ = read(shared("recordings/truth.jsonl"))
    assert [(request(exchange), exchange.response.status) for exchange in exchanges] == truth()


def test_other_projects_files_give_their_count_and_first_request():
    def is_read(entry):
        is_http1 = entry["format"].startswith("pcap") and "http2" not in entry["file"]
        return is_http1 or entry["format"] in LOG_FORMATS

    for path, entry in entries("public", is_read):
        exchanges, _ = read(path)
        assert len(exchanges) == entry["requests"], path
        # The manifest's first request of a capture is the first to be complete, not to start.
        candidates = exchanges if "pcap" in entry["format"] else exchanges[:1]
        first = entry["first"]["method"], entry["first"].get("url", entry["first"]["uri"])
        assert first in [(each.method.decode(), each.uri.decode()) for each in candidates], path


def test_no_file_of_another_format_is_misread():
    def is_other(entry):
        return not entry["format"].startswith("pcap") and entry["format"] not in LOG_FORMATS

    for path, _ in entries("public", is_other):
        with pytest.raises(WafsimError, match=r"unknown format|no requests"):
            read(path)
