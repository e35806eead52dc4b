"""The formats of audit and error logs, in the order in which they are tried."""

from wafsim.traffic.format import Format

FORMATS: tuple[Format, ...] = ()
