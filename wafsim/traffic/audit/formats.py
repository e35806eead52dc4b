"""The formats of audit and error logs, in the order in which they are tried."""

from wafsim.traffic.audit import error_log, index, json_log, serial
from wafsim.traffic.format import Format

# A serial entry's body can hold lines of any of the others.
FORMATS = (
    Format("audit-log", serial.recognises, serial.read),
    Format("audit-json", json_log.recognises, json_log.read),
    Format("audit-index", index.recognises, index.read),
    Format("error-log", error_log.recognises, error_log.read),
)
