"""What engines are told about a connection where the recording is silent."""

from typing import NamedTuple, Self

from wafsim.model.exchange import Exchange


class Connection(NamedTuple):
    client: bytes
    client_port: int
    server: bytes
    server_port: int

    @classmethod
    def of(cls, exchange: Exchange) -> Self:
        # Not loopback, which rule sets exempt from inspection.
        return cls(
            (exchange.client or "192.0.2.1").encode("utf-8", "replace"),
            exchange.client_port or 49152,
            (exchange.server or "192.0.2.2").encode("utf-8", "replace"),
            exchange.server_port or 80,
        )


def protocol_number(exchange: Exchange) -> bytes:
    """The version as a connector passes it. A request line without one is HTTP/0.9."""
    return exchange.version.removeprefix(b"HTTP/") if exchange.version else b"0.9"


def response_protocol(exchange: Exchange) -> bytes:
    """With a space, as the nginx connector spells it."""
    return b"HTTP 2.0" if exchange.version.startswith(b"HTTP/2") else b"HTTP 1.1"
