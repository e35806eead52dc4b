"""A recorded client as an address, however it was spelled."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

Address = IPv4Address | IPv6Address
ADDRESS_CHARACTER = "[0-9a-f.:]"


@lru_cache(maxsize=4096)
def parsed_address(text: str) -> Address | None:
    """Without its zone, and as IPv4 if a dual-stack socket has mapped it."""
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
