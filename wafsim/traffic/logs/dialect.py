"""What one kind of access log provides, and the checks that all kinds make alike."""

from typing import Any, ClassVar

from wafsim.model.errors import WafsimError
from wafsim.traffic.http1.request_line import RequestLine, is_plausible, split_request_line
from wafsim.traffic.limits import MAX_LOG_LINE_BYTES
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.loose_json import load_line
from wafsim.traffic.reading import Reading, Remedies

Record = dict[str, Any]

NO_REQUEST = "the server logged no request line, as for a timeout or a TLS handshake"


class Dialect:
    """One instance reads one file. A kind of text log overrides the methods for lines, and a kind
    of JSON log those for records. Parsing raises WafsimError, or gives None for a line that
    belongs in the log but stands for no request.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    remedies: Remedies
    keeps_colours = False
    line_limit = MAX_LOG_LINE_BYTES

    def __init__(self, sample: list[bytes], reading: Reading) -> None:
        self.reading = reading

    def __getstate__(self) -> dict[str, object]:
        """A copy reports to a reading of its own."""
        return {name: value for name, value in vars(self).items() if name != "reading"}

    def learned(self) -> dict[str, object]:
        """Its attributes as they are now. Lines may replace one, or change a set, list or dict."""
        return {
            name: value.copy() if isinstance(value, set | list | dict) else value
            for name, value in self.__getstate__().items()
        }

    @staticmethod
    def claims_line(line: bytes) -> bool:
        return False

    @staticmethod
    def claims_record(record: Record) -> bool:
        return False

    def parse_line(self, line: bytes) -> Logged | None:
        if not line.startswith(b"{"):
            raise self.foreign()
        return self.parse_record(load_line(line))

    def parse_record(self, record: Record) -> Logged | None:
        raise self.foreign()

    def foreign(self) -> WafsimError:
        return WafsimError(f"the line is not in {self.title}")


def request_line(text: bytes) -> RequestLine:
    line = split_request_line(text)
    if line is None or line.method == b"-" or not is_plausible(line):
        raise WafsimError(NO_REQUEST)
    return line


def status_code(field: bytes | None) -> int | None:
    """Where they sent no status line, servers log -, -1, 0, 000 or 009."""
    is_status = field is not None and len(field) == 3 and field.isdigit() and field >= b"100"
    return int(field or 0) if is_status else None
