"""The traffic formats by name. To add one, write its module and list it here."""

from collections.abc import Iterator

from wafsim.traffic.content import Content
from wafsim.traffic.format import Format
from wafsim.traffic.formats.unknown import is_archive


def recognise(content: Content) -> Format | None:
    if is_archive(content):
        return None
    return next((format for format in _formats() if format.recognises(content)), None)


def _formats() -> Iterator[Format]:
    """A format that can hold text of another comes before it.

    Each is imported when its turn comes: that takes longer than reading a small file.
    """
    from wafsim.traffic.formats import pcap, pcapng

    yield Format("pcap", pcap.recognises, pcap.read)
    yield Format("pcapng", pcapng.recognises, pcapng.read)

    from wafsim.traffic.audit import formats as audit_logs
    from wafsim.traffic.audit import serial
    from wafsim.traffic.formats import ftw, har, raw, trace
    from wafsim.traffic.logs import formats as access_logs

    yield Format("har", har.recognises, har.read)
    yield Format("go-ftw", ftw.recognises, ftw.read)
    yield Format("audit-log", serial.starts_in_entry, serial.read)
    yield Format("raw-http", raw.starts_with_request, raw.read)
    yield from audit_logs.FORMATS
    yield from access_logs.FORMATS
    yield Format("trace", trace.recognises, trace.read)
    yield Format("raw-http", raw.holds_request, raw.read)
