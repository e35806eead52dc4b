"""Finds the real client in a header that proxies add to."""

import re
from dataclasses import replace
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from wafsim.model.addresses import Address, parsed_address
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange, Provenance
from wafsim.model.read_options import ReadOptions
from wafsim.traffic.reading import Reading

# Not `is_private`, which also covers the ranges that are set aside for examples.
_INTERNAL = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),
    *("127.0.0.0/8", "169.254.0.0/16", "::1", "fc00::/7", "fe80::/10"),
)
_FORWARDED_FOR = re.compile(rb'(?:\A|[;,])[ \t]*for="?([^;,"]*)', re.IGNORECASE)
_WITH_PORT = re.compile(r"\[(.*)\](?::[\w.-]*)?|(.*):[\w.-]*")
_MAX_HOPS = 32
_LONGEST_ADDRESS = 64


class ClientHeader:
    """The client is the first public address, or else the first of all.

    A client can forge that. Given the proxies, it is the last that is not theirs, as on a server.
    """

    def __init__(self, name: str, trusted_proxies: tuple[str, ...]) -> None:
        name = name.strip().removesuffix(":")
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise WafsimError(f"--client-header takes a header's name, not {name!r}")
        self._name = name.lower().encode()
        self._knows_proxies = bool(trusted_proxies)
        self._proxies = [_network(each) for each in (*_INTERNAL, *trusted_proxies)]
        self._lacking = f"Requests with no address in {name}, which keep the recorded client: {{}}."

    def apply(self, exchange: Exchange, reading: Reading) -> Exchange:
        listed = b",".join(value for key, value in exchange.headers if key.lower() == self._name)
        is_structured = self._name == b"forwarded"
        hops = _FORWARDED_FOR.findall(listed) if is_structured else listed.split(b",")
        found = (_address(hop.strip(b' \t"')[:_LONGEST_ADDRESS]) for hop in hops[-_MAX_HOPS:])
        addresses = [address for address in found if address is not None]
        if not addresses:
            reading.count(self._lacking)
            return exchange
        outside = [a for a in addresses if not any(a in network for network in self._proxies)]
        client = outside[-1 if self._knows_proxies else 0] if outside else addresses[0]
        # The recorded port is the proxy's.
        marks = _with_client(exchange.provenance)
        return replace(exchange, client=str(client), client_port=None, provenance=marks)


def client_header(options: ReadOptions) -> ClientHeader | None:
    if options.client_header is not None:
        return ClientHeader(options.client_header, options.trusted_proxies)
    if options.trusted_proxies:
        raise WafsimError("--trusted-proxy needs --client-header")
    return None


def _with_client(marks: Provenance) -> Provenance:
    if marks.listed("client") is None:
        return marks
    return replace(marks, assumed=marks.assumed - {"client"}, absent=marks.absent - {"client"})


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        cause = f"--trusted-proxy takes an address or a range such as 192.0.2.0/24, not {text!r}"
        raise WafsimError(cause) from None


@lru_cache(maxsize=4096)
def _address(hop: bytes) -> Address | None:
    text = hop.decode("latin-1")
    split = _WITH_PORT.fullmatch(text)
    return parsed_address(text) or (parsed_address(split[1] or split[2] or "") if split else None)
