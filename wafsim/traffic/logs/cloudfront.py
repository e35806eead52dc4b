"""CloudFront's standard logs: W3C rows with tabs, with or without `#Fields`, or JSON."""

import re

from wafsim.traffic.logs import remedies
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.logs.dialect import Dialect, Record
from wafsim.traffic.logs.escapes import unescape_cloudfront
from wafsim.traffic.logs.json_logs.values import text_of
from wafsim.traffic.logs.w3c import W3cLog
from wafsim.traffic.reading import Reading

_COLUMNS = (
    b"date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) "
    b"cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header "
    b"cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher "
    b"x-edge-response-result-type cs-protocol-version fle-status fle-encrypted-fields c-port "
    b"time-to-first-byte x-edge-detailed-result-type sc-content-type"
)
# Columns were added at the end over the years; the first logs had this many.
_FEWEST_COLUMNS = 12
_ROLES = {
    "cs(host)": "host",  # The distribution's own name.
    "x-host-header": "header:Host",
    "x-edge-request-id": "id",
    "cs-protocol-version": "version",
    "sc-content-type": "response:Content-Type",
    "timestamp(ms)": "precise_time",
    "timestamp": "precise_time",
}
_ROW = re.compile(rb"\d{4}-\d\d-\d\d\t[\d:]{8}\t[A-Z]{3}[\w-]*+\t\d++\t")


class CloudFrontLog(W3cLog):
    name = "cloudfront"
    title = "CloudFront's log format"
    remedies = remedies.CLOUDFRONT

    def __init__(self, sample: list[bytes], reading: Reading) -> None:
        super().__init__(sample, reading)
        self.obey(b"#Fields: " + _COLUMNS)
        self._has_header = self._logs_cookies = False

    @staticmethod
    def claims_line(line: bytes) -> bool:
        if line.startswith(b"#Fields:"):
            return b"x-edge-" in line or b"x-host-header" in line
        return _ROW.match(line) is not None

    @staticmethod
    def claims_record(record: Record) -> bool:
        return "cs-uri-stem" in record

    @staticmethod
    def role_of(column: str) -> str | None:
        return _ROLES.get(column.lower()) or W3cLog.role_of(column)

    def parse_line(self, line: bytes) -> Logged | None:
        if line.startswith(b"{"):
            return Dialect.parse_line(self, line)
        if line.startswith(b"#"):
            self._has_header |= line.startswith(b"#Fields:")
            self.obey(line)
            return None
        values = line.split(b"\t" if b"\t" in line else None)
        if self._has_header or len(values) < _FEWEST_COLUMNS:
            self.check_count(len(values))
        elif not _ROW.match(line):
            raise self.foreign()
        return self._row(dict(zip(self.roles, values, strict=False)))

    def parse_record(self, record: Record) -> Logged:
        if not self.claims_record(record):
            raise self.foreign()
        return self._row({self.role_of(key): text_of(value) for key, value in record.items()})

    def _row(self, row: dict[str | None, bytes]) -> Logged:
        fields = {role: _value(role, value) for role, value in row.items() if role}
        if fields.get("header:Cookie"):
            self._logs_cookies = True
        elif not self._logs_cookies:  # With cookie logging off, the column is "-".
            fields.pop("header:Cookie", None)
        if not fields.get("header:Host"):
            fields.pop("header:Host", None)
        return self.record(fields)


def _value(role: str, field: bytes) -> bytes | None:
    if field in (b"-", b""):
        return None
    value = unescape_cloudfront(field, in_target=role in ("path", "query"))
    # Older logs encode the spaces of a header twice.
    if role == "header:User-Agent" and b"%2520" in field and b"%20" not in field:
        return unescape_cloudfront(value, in_target=False)
    return value.replace(b";%20", b"; ") if role == "header:Cookie" else value
