"""The cipher suites that can be decrypted, by number. The key exchange does not matter."""

from typing import Literal, NamedTuple


class Suite(NamedTuple):
    """`digest` derives the keys. `mac` is the hash that authenticates a CBC record."""

    mode: Literal["GCM", "CCM", "CCM_8", "POLY1305", "CBC"]
    key_bytes: int
    digest: str = "sha256"
    mac: str = ""


_NUMBERS = {
    Suite("GCM", 16): "1301 009C 009E 00A2 00A8 00AA 00AC C02B C02D C02F C031",
    Suite("GCM", 32, "sha384"): "1302 009D 009F 00A3 00A9 00AB 00AD C02C C02E C030 C032",
    Suite("POLY1305", 32): "1303 CCA8 CCA9 CCAA CCAB CCAC CCAD CCAE",
    Suite("CCM", 16): "1304 C09C C09E C0A4 C0A6 C0AC",
    Suite("CCM", 32): "C09D C09F C0A5 C0A7 C0AD",
    Suite("CCM_8", 16): "1305 C0A0 C0A2 C0A8 C0AA C0AE",
    Suite("CCM_8", 32): "C0A1 C0A3 C0A9 C0AB C0AF",
    Suite("CBC", 16, mac="sha1"): "002F 0032 0033 008C 0090 0094 C004 C009 C00E C013 C035",
    Suite("CBC", 32, mac="sha1"): "0035 0038 0039 008D 0091 0095 C005 C00A C00F C014 C036",
    Suite("CBC", 16, mac="sha256"): "003C 0040 0067 00AE 00B2 00B6 C023 C025 C027 C029 C037",
    Suite("CBC", 32, mac="sha256"): "003D 006A 006B",
    Suite("CBC", 32, "sha384", "sha384"): "00AF 00B3 00B7 C024 C026 C028 C02A C038",
}
SUITES = {int(each, 16): suite for suite, numbers in _NUMBERS.items() for each in numbers.split()}
