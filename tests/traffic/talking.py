"""Feeds both directions of a connection to the readers of its protocol, without packets."""

from math import inf

from tests.traffic.wire import OK
from wafsim.traffic.capture.captured import to_exchange
from wafsim.traffic.capture.channel import Capture, Channel
from wafsim.traffic.capture.ordering import StartOrder
from wafsim.traffic.capture.protocols import Opening
from wafsim.traffic.http1.inbox import Inbox, Stamp
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls.keylog import Secrets


def talk_through(step, client, server=OK, *, skipped=(), ends=True):
    """Each side is bytes, or a list in which a number is so many missing bytes."""
    inboxes, reading, order = (Inbox(), Inbox()), Reading("file"), StartOrder()
    channel = Channel(Capture(reading, order, Secrets(reading)), ("10.0.0.1", 1, "10.0.0.2", 80), 1)
    reasons = []
    reading.skip = lambda reason, position: reasons.append(reason)
    talk = Opening(*inboxes, channel)
    for inbox, pieces in zip(inboxes, (client, server), strict=True):
        for piece in pieces if isinstance(pieces, list) else [pieces]:
            if isinstance(piece, int):
                inbox.feed_gap(piece, Stamp(1, None))
                continue
            for at in range(0, len(piece), step):
                inbox.feed(piece[at : at + step], Stamp(1, None))
                talk = talk.advance()
    for inbox in inboxes:
        inbox.close(by_sender=ends)
    talk.advance()
    assert len(reasons) == len(skipped), reasons
    assert all(part in reason for part, reason in zip(skipped, reasons, strict=True)), reasons
    return [to_exchange(captured, reading) for captured in order.release(inf)]
