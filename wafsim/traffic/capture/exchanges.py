"""Captured frames to exchanges, in the order in which their requests started."""

from collections.abc import Iterable, Iterator

from wafsim.model.exchange import Exchange
from wafsim.traffic.capture.captured import to_exchange
from wafsim.traffic.capture.channel import Capture
from wafsim.traffic.capture.ordering import StartOrder
from wafsim.traffic.capture.packets import QUIC, Frame, Packets
from wafsim.traffic.capture.table import ConnectionTable
from wafsim.traffic.reading import Reading, Remedies
from wafsim.traffic.tls.keylog import Secrets

CUT_OFF = "the file is cut off inside this packet"
_WHOLE_PACKETS = "If packets were cut or dropped, record with `tcpdump -s 0` and a larger -B."
_REMEDIES = Remedies(
    body=_WHOLE_PACKETS,
    cut_body=_WHOLE_PACKETS,
    responses="Record both directions, with a filter such as `tcp port 8080`.",
)
_LATE = "Requests that took so long that they are replayed after later ones: {}."


def exchanges(
    runs: Iterable[list[Frame]], reading: Reading, secrets: Secrets
) -> Iterator[Exchange]:
    """Frames come in runs of about a chunk: each step is faster over many than over one."""
    packets, table = Packets(reading), ConnectionTable(Capture(reading, StartOrder(), secrets))
    reading.remedies = _REMEDIES
    latest = 0
    for captured in table.read(packets.segments(runs)):
        if captured[0] < latest:
            reading.count(_LATE)
        else:
            latest = captured[0]
        yield to_exchange(captured, reading)
    if packets.has_quic:
        reading.why_empty = QUIC
    elif packets.is_cut_short:
        reading.why_empty = "the capture's packets are cut short; record with `tcpdump -s 0`"
    elif table.has_segments:
        reading.why_empty = "no TCP connection in the capture carries an HTTP request"
    else:
        reading.why_empty = f"the capture holds no {'TCP ' if packets.has_other else ''}packets"
