import pytest

from tests.workflows.slow_rules.support import speller_of
from wafsim.workflows.slow_rules.recipe import Recipe


@pytest.mark.parametrize(
    ("transformations", "wanted"),
    [
        ("urlDecodeUni urlDecode", Recipe(b"a", b"%41+")),
        ("lowercase htmlEntityDecode", Recipe(b"&amp;", b"A")),
        ("removeWhitespace jsDecode cssDecode", Recipe(b"", b" \\", b"!")),
        ("compressWhitespace removeNulls", Recipe(b"a", b" ", b"b")),
        ("compressWhitespace replaceComments", Recipe(b"a", b" ", b"b")),
        ("hexDecode escapeSeqDecode", Recipe(b"\\n", b"\xff")),
    ],
)
def test_what_is_sent_becomes_what_is_wanted(transformations, wanted):
    speller = speller_of(transformations)
    assert speller.transform(speller.spell(wanted).text(30)) == wanted.text(30)


@pytest.mark.parametrize("name", ["base64Decode", "base64Encode", "hexEncode"])
def test_a_code_of_blocks_keeps_the_pump_whole(name):
    speller = speller_of(name)
    text = speller.transform(speller.spell(Recipe(b"c", b"ab", b"d")).text(10))
    assert text.startswith(b"c" + b"ab" * 10)
    assert text.rstrip(b"d").endswith(b"ab")


@pytest.mark.parametrize(
    ("transformations", "pump"),
    [("lowercase", b"A"), ("urlDecode compressWhitespace", b" "), ("md5", b"a"), ("cmdLine", b";")],
)
def test_some_texts_cannot_reach_the_operator(transformations, pump):
    assert speller_of(transformations).spell(Recipe(b"a", pump, b"b")) is None


def test_a_byte_that_the_target_cannot_hold_needs_a_decoder():
    wanted = Recipe(b"", b"\n")
    assert speller_of("", b"\n").spell(wanted) is None
    assert speller_of("urlDecode", b"\n").spell(wanted) == Recipe(b"", b"%0a")
