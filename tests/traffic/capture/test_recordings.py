"""Real captures against their manifests, and against what was really sent."""

import pytest

from tests.needs import shared
from tests.traffic.support import manifest, read, request, truth
from wafsim.model.errors import WafsimError


def captures(folder):
    entries = [entry for entry in manifest(folder).values() if entry["format"].startswith("pcap")]
    assert len(entries) > 10
    return [(shared(f"{folder}/{entry['file']}"), entry) for entry in entries]


def read_recording(path, entry):
    keylogs = (str(shared(f"recordings/{entry['keylog']}")),) if "keylog" in entry else ()
    return read(path, keylogs=keylogs)


def test_captures_give_what_was_sent_in_order():
    for path, entry in captures("recordings"):
        sent = truth(entry["truth"])
        whole = entry.get("truth_lines", range(1, len(sent) + 1))
        partial = entry.get("partial_truth_lines", [])
        exchanges, recording = read_recording(path, entry)
        assert len(exchanges) == entry["requests"] + len(partial), path
        assert "truth_lines" in entry or (recording.skips, recording.notes) == ([], []), path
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


def test_every_protocol_gives_the_same_pages():
    reference, _ = read(shared("recordings/pcap/ethernet.pcap"))
    for path, entry in captures("recordings"):
        if entry["requests"] == len(reference):
            pages = [each.response.body for each in read_recording(path, entry)[0]]
            assert pages == [each.response.body for each in reference], path


def test_every_copy_of_one_run_gives_the_same_responses_and_times():
    reference, _ = read(shared("recordings/pcap/ethernet.pcap"))
    for name in ("ethernet.pcapng", "any-sll1.pcap", "any-sll2.pcap", "nanosecond.pcap"):
        exchanges, _ = read(shared(f"recordings/pcap/{name}"))
        for exchange, expected in zip(exchanges, reference, strict=True):
            assert exchange.response == expected.response
            assert exchange.client_port == expected.client_port
            assert exchange.time == pytest.approx(expected.time, abs=0.01, rel=0)


def test_without_keys_the_tls_connections_are_counted():
    for path, entry in captures("recordings"):
        if "keylog" in entry:
            with pytest.raises(WafsimError, match=r"TLS.*--keylog.*\(10 skipped\)"):
                read(path)


def test_other_projects_captures_give_their_count_and_first_request():
    for path, entry in captures("public"):
        exchanges, _ = read(path)
        assert len(exchanges) == entry["requests"], path
        first = entry["first"]["method"], entry["first"].get("url", entry["first"]["uri"])
        starts = [(each.method.decode(), each.uri.decode()) for each in exchanges]
        # The manifest names the first request to be complete, which need not be the first to start.
        assert first in starts, path
