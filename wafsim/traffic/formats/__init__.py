"""The traffic formats by name. To add one, write its module and list it here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wafsim.model.exchange import Exchange
from wafsim.traffic.content import Content
from wafsim.traffic.formats import access_log, pcap, pcapng, trace
from wafsim.traffic.formats.unknown import is_archive
from wafsim.traffic.reading import Reading


@dataclass(frozen=True, slots=True)
class Format:
    """`recognises` looks at the content's `head` or `sample` only. `read` makes new exchanges."""

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[Content, Reading], Iterator[Exchange]]


# Tried in order. Captures come first, since their packets can hold text of any other format.
FORMATS = (
    Format("pcap", pcap.recognises, pcap.read),
    Format("pcapng", pcapng.recognises, pcapng.read),
    Format("trace", trace.recognises, trace.read),
    Format("access-log", access_log.recognises, access_log.read),
)


def recognise(content: Content) -> Format | None:
    if is_archive(content):
        return None
    return next((format for format in FORMATS if format.recognises(content)), None)
