"""Captured frames to exchanges, in the order in which their requests started."""

from collections.abc import Iterable, Iterator

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.capture.ordering import StartOrder
from wafsim.traffic.capture.packets import Frame, tcp_segment
from wafsim.traffic.capture.table import ConnectionTable
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.http1.transaction import Transaction
from wafsim.traffic.reading import Reading

CUT_OFF = "the file is cut off inside this packet"
_NOT_TCP = "Packets that are not TCP, and were passed over: {}."
_LATE = "Requests that took so long that they are replayed after later ones: {}."


def exchanges(frames: Iterable[Frame], reading: Reading) -> Iterator[Exchange]:
    latest = 0
    for transaction in _transactions(frames, reading):
        if transaction.start.packet < latest:
            reading.count(_LATE)
        latest = max(latest, transaction.start.packet)
        yield transaction.exchange(reading)


def _transactions(frames: Iterable[Frame], reading: Reading) -> Iterator[Transaction]:
    order = StartOrder()
    table = ConnectionTable(order, reading)
    packets = segments = cut_short = 0
    for frame in frames:
        packets += 1
        try:
            segment = tcp_segment(frame)
        except WafsimError as error:
            reading.skip(error.cause, Position(reading.path, frame.number, "packet"))
            continue
        if segment is None:
            reading.count(_NOT_TCP)
            continue
        segments += 1
        cut_short += segment.lost > 0
        table.receive(segment, Stamp(frame.number, frame.time))
        yield from order.release()
    table.close_all()
    yield from order.release()
    if cut_short:
        reading.why_empty = "the capture's packets are cut short; record with `tcpdump -s 0`"
    elif segments:
        reading.why_empty = "no TCP connection in the capture carries an HTTP/1 request"
    else:
        reading.why_empty = f"the capture holds no {'TCP ' if packets else ''}packets"
