"""Traffic files to a stream of exchanges. Compression and format are recognised by content."""

from wafsim.model.read_options import ReadOptions
from wafsim.traffic.formats.trace import trace_line
from wafsim.traffic.sources import STDIN, Source
from wafsim.traffic.spool import SpooledTraffic
from wafsim.traffic.stream import Traffic, labelled_sources

__all__ = [
    "STDIN",
    "ReadOptions",
    "Source",
    "SpooledTraffic",
    "Traffic",
    "labelled_sources",
    "trace_line",
]
