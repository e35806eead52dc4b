"""Shared by the traffic tests: reading a file, the manifests, and the truth."""

import base64
import json

from tests.needs import shared
from wafsim.traffic import ReadOptions, Source, Traffic

LOG_LINE = (
    b'203.0.113.7 - - [25/Dec/2026:05:10:04 +0000] "GET /a?b=1 HTTP/1.1" 200 5 '
    b'"http://shop.example/" "curl/8.0"\n'
)
TRACE_LINE = b'{"method": "GET", "uri": "/caf\xc3\xa9", "headers": [["Host", "shop.example"]]}\n'


def read(path, **options):
    """The exchanges of one file, and its recording."""
    traffic = Traffic([Source(str(path))], ReadOptions(**options))
    return list(traffic), traffic.recordings[0]


def skips(recording):
    return [(skip.reason, skip.first.number, skip.count) for skip in recording.skips]


def request(exchange):
    return exchange.method, exchange.uri, exchange.version, exchange.headers, exchange.body


def outline(exchanges):
    return [(each.uri, each.response and each.response.status) for each in exchanges]


def manifest(folder):
    """The entries by file name."""
    entries = json.loads(shared(f"{folder}/manifest.json").read_bytes())
    entries = entries["files"] if isinstance(entries, dict) else entries
    return {entry["file"]: entry for entry in entries}


def truth(name="truth.jsonl"):
    """Each line as (request, status), decoded without the code under test."""
    lines = []
    for line in shared(f"recordings/{name}").read_bytes().splitlines():
        sent = json.loads(line)
        headers = tuple((name.encode(), value.encode()) for name, value in sent["headers"])
        body = base64.b64decode(sent.get("body_base64", "")) or sent.get("body", "").encode()
        start = (sent[key].encode() for key in ("method", "uri", "version"))
        lines.append(((*start, headers, body), sent["status"]))
    return lines
