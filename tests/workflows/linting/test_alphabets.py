from hypothesis import given
from hypothesis import strategies as st

from wafsim.engines.native.transformations import transformation_table
from wafsim.seclang.dialect import V2, V3
from wafsim.workflows.linting.alphabets import alphabet_after

NAMES = sorted(transformation_table(V3))
NARROWING = ["cmdLine", "hexEncode", "length", "lowercase", "removeNulls", "removeWhitespace"]
PIECES = [b"%41", b"%u0020", b"&#0;", b"\\x41", b"\\41", b"/*", b"*/", b"0x41", b"a.b", b"\xc3\xa9"]


@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=8).map(b"".join),
    st.lists(st.sampled_from(NARROWING), max_size=2),
    st.sampled_from([V3, V2]),
)
def test_no_transformation_puts_out_a_byte_beyond_its_alphabet(value, first, dialect):
    table = transformation_table(dialect)
    for name in first:
        value = table[name](value)
    for name in NAMES:
        assert set(table[name](value)) <= alphabet_after([*first, name], dialect), name
