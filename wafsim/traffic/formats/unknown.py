"""Says what a file of no known format probably is, and what to do about it."""

import re

from wafsim.model.errors import WafsimError
from wafsim.traffic.content import Content
from wafsim.traffic.formats.trace import parse_line
from wafsim.traffic.json_stream import starts_document

_READS = "wafsim reads captures, access, audit and error logs, HAR, go-ftw, raw HTTP and traces"
_ARCHIVE = re.compile(rb"PK\x03\x04|7z\xbc\xaf|Rar!|.{257}ustar[\0 ]", re.DOTALL)
_LOOKS_LIKE = (
    (rb"\ASQLite format 3\0", "a SQLite file, such as a saved run"),
    (rb"\A(?:[^\0]\0){8}", "UTF-16 text without a byte order mark; save it as UTF-8"),
    (rb"\A(?:\x04\x22\x4d\x18|\x1f\x9d|LZIP)", "LZ4, lzip or compress data; decompress it first"),
    (rb"\A(?:GMBU|snoop\0|XCP\0)", "a capture that editcap can convert to pcapng"),
    (rb"\A\d{2,9}:\d{1,2}:[a-z_]+;", "mitmproxy's flows; export them with --set hardump=FILE"),
    (rb"\APAR1", "a Parquet file; export its rows as JSON Lines"),
    (rb"\ALPKSHHRH", "a systemd journal; pipe it in with journalctl --file"),
    (rb'^\s*"?(?:openapi|swagger)"?\s*:', "an OpenAPI document"),
    (rb"^[ \t]*Sec(?:Rule|Action)", "a rule file; name it with --rules"),
    (rb"^(?:CLIENT|SERVER)_\w+ [0-9a-f]{64} ", "a TLS key log; name it with --keylog"),
    (rb"\A\s*```", "text in a Markdown fence; remove the lines with ```"),
    (rb"\A\s*(?://|#)[^\n]*\n\s*[\[{]\s*$", "JSON below a comment; remove the comment"),
    (rb"\A\s*curl ", "a curl command; run it with -v and save what it prints"),
    (rb"\A\s*HTTP/\d\S* \d{3}", "an HTTP response without its request"),
    (
        rb"\A\d{4}/\d\d/\d\d [\d:]{8} \[|\A\[\w{3} \w{3} \d\d ",
        "a web server's error log without alerts",
    ),
    (
        rb"\A[^{\n][^\n]{0,500}?\b(?:GET|POST|HEAD)\W{1,3}/|\A[^{].{0,500} \[\d\d/\w{3}/\d{4}:",
        "an access log in a layout of its own; give that with --log-format",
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
    if starts_document(content):
        return f"unknown format: it is JSON in which the first record is no request. {_READS}"
    if content.sample and content.sample[0].startswith(b"{"):
        try:
            parse_line(content.sample[0])
        except WafsimError as error:
            return f"unknown format: its first line is not a trace's: {error.cause}. {_READS}"
    kind = "binary data" if b"\0" in head else "text in which no line is a request"
    return f"unknown format: it is {kind}. {_READS}"
