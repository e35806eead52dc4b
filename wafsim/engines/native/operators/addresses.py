"""Operators on IP addresses: membership of networks, and geolocation."""

import io
import ipaddress
import re
from typing import Any

from wafsim.engines.native.operators.base import FOUND, Found, Test, UnavailableError
from wafsim.engines.native.transaction import Transaction
from wafsim.model.errors import WafsimError
from wafsim.seclang.ruleset import RuleSet

_GEO_FIELDS = {
    b"COUNTRY_CODE": ("country", "iso_code"),
    b"COUNTRY_NAME": ("country", "names", "en"),
    b"COUNTRY_CONTINENT": ("continent", "names", "en"),
    b"CITY": ("city", "names", "en"),
    b"POSTAL_CODE": ("postal", "code"),
    b"LATITUDE": ("location", "latitude"),
    b"LONGITUDE": ("location", "longitude"),
}


_IPV4 = re.compile(rb"\.".join([rb"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4))


def _address(value: bytes) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if usual := _IPV4.fullmatch(value):
        # Three times as fast as from text.
        return ipaddress.IPv4Address(bytes(map(int, usual.groups())))
    try:
        return ipaddress.ip_address(value.decode("ascii"))
    except ValueError:
        return None


def in_networks(text: bytes, _: RuleSet) -> Test:
    # One set per version and count of host bits: a look-up costs a probe of each.
    prefixes: dict[tuple[int, int], set[int]] = {}
    for word in re.sub(rb"#.*", b"", text).replace(b",", b" ").decode(errors="replace").split():
        try:
            network = ipaddress.ip_network(word, strict=False)
        except ValueError:
            raise WafsimError(f"'{word[:60]}' is neither an IP address nor a network") from None
        host_bits = network.max_prefixlen - network.prefixlen
        known = prefixes.setdefault((network.version, host_bits), set())
        known.add(int(network.network_address) >> host_bits)

    def test(value: bytes, _: Transaction) -> Found | None:
        if (address := _address(value)) is not None:
            for (version, host_bits), known in prefixes.items():
                if version == address.version and int(address) >> host_bits in known:
                    return FOUND
        return None

    return test


def in_networks_from_file(key: bytes, ruleset: RuleSet) -> Test:
    return in_networks(ruleset.data[key.decode()], ruleset)


def geo_lookup(_text: bytes, ruleset: RuleSet) -> Test:
    if ruleset.settings.geo_database is None:
        return lambda *_: None
    import maxminddb  # Slow to import, and seldom needed.

    content = io.BytesIO(ruleset.data[ruleset.settings.geo_database])
    try:
        database = maxminddb.Reader(content, maxminddb.MODE_FD)
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise UnavailableError("@geoLookup needs a database in the MaxMind DB format") from None

    def test(value: bytes, transaction: Transaction) -> Found | None:
        address = _address(value)
        try:
            record = database.get(address) if address is not None else None
        except (maxminddb.InvalidDatabaseError, ValueError):
            return None
        if record is None:
            return None
        for key, path in _GEO_FIELDS.items():
            if (found := _follow(record, path)) is not None:
                text = f"{found:f}" if isinstance(found, float) else str(found)
                transaction.fields("GEO").add(key, text.encode())
        return FOUND

    return test


def _follow(record: Any, path: tuple[str, ...]) -> object:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record
