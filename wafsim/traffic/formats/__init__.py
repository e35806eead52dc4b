"""The traffic formats by name. To add one, write its module and list it here."""

from wafsim.traffic.audit import formats as audit_logs
from wafsim.traffic.content import Content
from wafsim.traffic.format import Format
from wafsim.traffic.formats import ftw, har, pcap, pcapng, raw, trace
from wafsim.traffic.formats.unknown import is_archive
from wafsim.traffic.logs import formats as access_logs

# Tried in order: a format that can hold text of another comes before it.
FORMATS = (
    Format("pcap", pcap.recognises, pcap.read),
    Format("pcapng", pcapng.recognises, pcapng.read),
    Format("har", har.recognises, har.read),
    Format("go-ftw", ftw.recognises, ftw.read),
    Format("raw-http", raw.starts_with_request, raw.read),
    *audit_logs.FORMATS,
    *access_logs.FORMATS,
    Format("trace", trace.recognises, trace.read),
    Format("raw-http", raw.holds_request, raw.read),
)


def recognise(content: Content) -> Format | None:
    if is_archive(content):
        return None
    return next((format for format in FORMATS if format.recognises(content)), None)
