"""Says what a file of no known format probably is, and what to do about it."""

import re

from wafsim.model.errors import WafsimError
from wafsim.traffic.content import Content
from wafsim.traffic.formats.trace import parse_line

_READS = "wafsim reads traces (JSON Lines), common and combined access logs, pcap and pcapng"
_ARCHIVE = re.compile(rb"PK\x03\x04|7z\xbc\xaf|Rar!|.{257}ustar[\0 ]", re.DOTALL)
_ONE_A_LINE = "a trace has one JSON object a line, as `jq -c '{}'` writes it"
_LOOKS_LIKE = (
    (rb"\ASQLite format 3\0", "a SQLite file, such as a saved run"),
    (rb"\A(?:[^\0]\0){8}", "UTF-16 text without a byte order mark; save it as UTF-8"),
    (rb'\A\s*\{\s*"log"\s*:\s*\{', "a HAR file"),
    (rb"\A\s*\[\s*[{\]]", "a JSON array; " + _ONE_A_LINE.format(".[]")),
    (rb'\A\s*\{\s*\n\s*"', "pretty-printed JSON; " + _ONE_A_LINE.format(".")),
    (rb"^-{2,3}[0-9A-Za-z]{8,20}-{1,3}A--", "a ModSecurity audit log"),
    (rb"\A#(?:Software|Version|Fields):", "a W3C log, as IIS and CloudFront write"),
    (rb"\A\d{4}/\d\d/\d\d [\d:]{8} \[|\A\[\w{3} \w{3} \d\d ", "a web server's error log"),
    (rb"^[ \t]*Sec(?:Rule|Action)", "a rule file"),
    (rb"\A[A-Z]+ \S+ HTTP/\d", "a raw HTTP request"),
    (rb"\ACLIENT_\w+ [0-9a-f]{64} |\ASERVER_\w+ [0-9a-f]{64} ", "a TLS key log"),
    (
        rb"\A[^{].{0,500} \[\d\d/\w{3}/\d{4}:[^\]\n]{8,30}\] ",
        "an access log with a prefix on each line, or in a layout of its own",
    ),
)


def is_archive(content: Content) -> bool:
    """An archive can hold lines of a known format as they are, between bytes of its own."""
    return _ARCHIVE.match(content.head) is not None


def diagnose(content: Content) -> str:
    head = content.head[:8192].removeprefix(b"\xef\xbb\xbf")
    if not content.head.strip():
        return "no requests: the file is empty"
    if is_archive(content):
        return "unknown format: it is an archive of files; unpack it first"
    for pattern, kind in _LOOKS_LIKE:
        if re.search(pattern, head, re.MULTILINE):
            return f"unknown format: it looks like {kind}. {_READS}"
    if content.sample and content.sample[0].startswith(b"{"):
        try:
            parse_line(content.sample[0])
        except WafsimError as error:
            return f"unknown format: its first line is not a trace's: {error.cause}. {_READS}"
    kind = "binary data" if b"\0" in head else "text in which no line is a request"
    return f"unknown format: it is {kind}. {_READS}"
