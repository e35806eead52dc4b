import re
import string
from ipaddress import ip_address, ip_network
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafsim.traffic.anonymize.addresses import AddressScrambler
from wafsim.traffic.anonymize.scrambling import Scrambler

SCRAMBLER = Scrambler(b"key")
ADDRESSES = AddressScrambler(SCRAMBLER)
LOCAL = [ip_network(n) for n in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")]


def shape(value):
    for pattern, sign in (
        (rb"[a-z]", b"a"),
        (rb"[A-Z]", b"A"),
        (rb"\d", b"0"),
        (rb"[^\0-\x7f]", b"~"),
    ):
        value = re.sub(pattern, sign, value)
    return value


@given(st.binary() | st.text().map(str.encode))
def test_a_value_keeps_its_shape_and_loses_its_words(value):
    new = SCRAMBLER.scramble(value)
    assert shape(new) == shape(value)
    assert (new != value) == bool(re.search(rb"[0-9A-Za-z\x80-\xff]", value))
    assert len(new.decode("utf-8", "ignore")) == len(value.decode("utf-8", "ignore"))


@pytest.mark.parametrize(
    "alphabets",
    [
        [string.digits],
        [string.digits] * 3,
        [string.ascii_lowercase] * 2,
        ["1", "1", "abgz", "abgz"],
    ],
)
def test_short_words_stay_distinct_and_all_change(alphabets):
    words = ["".join(chars).encode() for chars in product(*alphabets)]
    new = [SCRAMBLER.scramble(word) for word in words]
    assert len(set(new)) == len(words)
    assert all(word != other for word, other in zip(words, new, strict=True))
    is_padded = re.compile(rb"0\d+").fullmatch
    assert [bool(is_padded(word)) for word in words] == [bool(is_padded(word)) for word in new]


def test_hexadecimal_stays_so_and_the_key_decides():
    token = b"123e4567-e89b-12d3-a456-426614174000"
    assert re.fullmatch(rb"[0-9a-f-]{36}", SCRAMBLER.scramble(token))
    assert Scrambler(b"key").scramble(token) == SCRAMBLER.scramble(token)
    assert Scrambler(b"other").scramble(token) != SCRAMBLER.scramble(token)


@given(st.ip_addresses(v=4) | st.one_of(st.ip_addresses(network=network) for network in LOCAL))
def test_an_ipv4_address_stays_one_of_its_kind(address):
    new = ip_address(ADDRESSES.ipv4(str(address).encode()).decode())
    assert new != address
    assert len(str(new)) == len(str(address))
    assert [new in network for network in LOCAL] == [address in network for network in LOCAL]


def test_a_network_stays_one_network_of_distinct_addresses():
    new = [ADDRESSES.ipv4(b"203.0.113.%d" % host).rsplit(b".", 1) for host in range(256)]
    assert len({network for network, _ in new}) == 1
    assert len({host for _, host in new}) == 256
    assert len({(int(host) - old) % 256 for old, (_, host) in enumerate(new)}) > 50


@given(st.ip_addresses(network="2000::/3").filter(lambda address: any(address.packed[2:])))
def test_each_spelling_of_an_ipv6_address_gives_the_same_other(address):
    spellings = [address.compressed, address.exploded, address.compressed.upper()]
    new = [ADDRESSES.ipv6(spelling.encode()).decode() for spelling in spellings]
    assert list(map(len, new)) == list(map(len, spellings))
    assert len(set(map(ip_address, new)) - {address}) == 1
    assert address not in map(ip_address, new)
