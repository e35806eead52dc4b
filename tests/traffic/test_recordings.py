"""Every file of both manifests. Each family of readers has its own tests against the truth."""

import gzip

import pytest

from tests.needs import shared
from tests.traffic.support import manifest, read, request, truth
from wafsim.model.errors import WafsimError


def listed(folder):
    """Each entry with its path, and the options that it needs."""
    entries = manifest(folder)
    assert entries
    for name, entry in entries.items():
        keylogs = (str(shared(f"{folder}/{entry['keylog']}")),) if "keylog" in entry else ()
        yield shared(f"{folder}/{name}"), entry, {"keylogs": keylogs}


@pytest.mark.parametrize("folder", ["recordings", "public"])
def test_each_file_gives_its_count_and_its_partial_requests(folder):
    for path, entry, options in listed(folder):
        if entry["requests"] is None:
            with pytest.raises(WafsimError, match="unknown format"):
                read(path)
            continue
        exchanges, _ = read(path, **options)
        assert len(exchanges) == entry["requests"] + len(entry.get("partial_truth_lines", [])), path


def test_other_projects_files_give_their_first_request():
    for path, entry, _ in listed("public"):
        if entry["requests"]:
            exchanges, _ = read(path)
            # The manifest's first request of a capture is the first to be complete, not to start.
            candidates = exchanges if "pcap" in entry["format"] else exchanges[:1]
            first = entry["first"]
            target = first.get("url", first["uri"]) if "pcap" in entry["format"] else first["uri"]
            found = [(each.method.decode(), each.uri.decode()) for each in candidates]
            assert (first["method"], target) in found, path


def test_each_format_is_recognised_when_compressed_and_without_its_name(load):
    one_of_each = {
        entry["format"]: (path, options)
        for folder in ("recordings", "public")
        for path, entry, options in listed(folder)
        if entry["requests"] and entry["requests"] < 1000 and path.is_file()
    }
    for path, options in one_of_each.values():
        exchanges, recording = read(path, **options)
        packed, its_recording = load(gzip.compress(path.read_bytes(), 1), **options)
        assert list(map(request, packed)) == list(map(request, exchanges)), path
        assert its_recording.format == recording.format


def test_truth_is_a_trace():
    exchanges, _ = read(shared("recordings/truth.jsonl"))
    assert [(request(exchange), exchange.response.status) for exchange in exchanges] == truth()
