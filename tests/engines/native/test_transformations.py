import base64
import posixpath
from urllib.parse import quote_from_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engines import strategies as traffic
from wafsim.engines.native.operators import BUILDERS
from wafsim.engines.native.transformations import transformation_table
from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.vocabulary import OPERATORS, TRANSFORMATIONS

TABLES = {"v3": transformation_table(V3), "v2": transformation_table(V2)}
tables = st.sampled_from(sorted(TABLES)).map(TABLES.get)
GROWING = {"base64Encode", "hexEncode", "length", "md5", "sha1", "urlEncode", "utf8toUnicode"}


def test_every_name_of_the_language_is_implemented():
    assert set(TABLES["v3"]) == TRANSFORMATIONS.names - {"none"}
    switched_off_offline = {"gsbLookup", "inspectFile", "rbl", "rsub", "validateHash"}
    assert set(BUILDERS) == OPERATORS.names - switched_off_offline


@given(tables, traffic.values)
def test_decoders_and_cleaners_never_lengthen_a_value(table, value):
    assert [name for name in table.keys() - GROWING if len(table[name](value)) > len(value)] == []


@pytest.mark.parametrize(
    ("encode", "decoders"),
    [
        (TABLES["v3"]["base64Encode"], ["base64Decode", "base64DecodeExt"]),
        (base64.encodebytes, ["base64DecodeExt"]),
        (TABLES["v3"]["hexEncode"], ["hexDecode"]),
        (TABLES["v3"]["urlEncode"], ["urlDecode", "urlDecodeUni"]),
        (lambda value: quote_from_bytes(value).encode(), ["urlDecode", "urlDecodeUni"]),
        (lambda value: b"".join(b"&#%d;" % byte for byte in value), ["htmlEntityDecode"]),
        (
            lambda value: b"".join(b"\\x%02X" % byte for byte in value),
            ["jsDecode", "escapeSeqDecode"],
        ),
    ],
)
@given(tables, st.binary(max_size=80))
def test_decoding_undoes_encoding(encode, decoders, table, value):
    assert {table[name](encode(value)) for name in decoders} == {value}


@pytest.mark.parametrize(
    "name",
    ["lowercase", "trim", "compressWhitespace", "removeWhitespace", "removeNulls", "cmdLine"],
)
@given(tables, traffic.values)
def test_cleaning_twice_changes_nothing_more(name, table, value):
    assert table[name](table[name](value)) == table[name](value)


@given(st.lists(st.sampled_from(["a", "b.c", ".", "..", ""]), max_size=8))
def test_an_absolute_path_normalizes_as_a_file_system_would(segments):
    path = "/".join(["/root", *segments, "end"])
    assert TABLES["v3"]["normalizePath"](path.encode()) == posixpath.normpath(path).encode()


@given(st.text(st.characters(min_codepoint=1, max_codepoint=0xFFFF, exclude_categories=["Cs"])))
def test_valid_utf8_becomes_one_escape_per_character(text):
    expected = "".join(char if char.isascii() else f"%u{ord(char):04x}" for char in text)
    assert TABLES["v3"]["utf8toUnicode"](text.encode()) == expected.encode()
