"""An alert's tags, and the text of a request that imitates them."""

import pytest

from tests.traffic.audit.writers import v2_alert, v3_alert
from wafsim.traffic.audit.messages import v2_message, v3_message

V2_TAGS = b' [file "f"] [line "1"] [id "666"]'
V3_TAGS = V2_TAGS + b' [rev ""] [msg "'


def v3(**fields):
    return v3_message(v3_alert(**fields).removeprefix(b"ModSecurity: "))


@pytest.mark.parametrize(
    ("match", "variable"),
    [
        (b'Pattern match " at x" at ARGS:a at B:c.', b"ARGS:a at B:c"),
        (b"Operator EQ matched 0 at REQUEST_HEADERS.", b"REQUEST_HEADERS"),
        (b'Match of "rx a" against "REQUEST_COOKIES:s" required.', b"REQUEST_COOKIES:s"),
        (b"Found 2 byte(s) in ARGS:a\\xff outside range: 1-255.", b"ARGS:a\xff"),
        (b'Invalid UTF-8 encoding: overlong at ARGS:n. [offset "3"]', b"ARGS:n"),
        (b"Unconditional match in SecAction.", b""),
    ],
)
def test_version_2_names_the_variable_in_many_ways(match, variable):
    assert v2_message(b"Warning. " + match + V2_TAGS).alert.variable == variable


def test_tags_in_a_name_or_in_data_are_not_version_2s():
    name = b"ARGS:a." + V2_TAGS
    alert = v2_message(v2_alert(variable=name, data=V2_TAGS.replace(b'"', b'\\"'))).alert
    assert (alert.rule, alert.variable, alert.data) == ("10", name, V2_TAGS)


@pytest.mark.parametrize("name", [b"a" * 2000, b"a" * 940 + V2_TAGS])
def test_a_long_name_pushes_version_2s_tags_out(name):
    message = v2_message(v2_alert(variable=b"ARGS:" + name)[:1023])
    assert (message.alert, message.is_lost) == (None, True)


@pytest.mark.parametrize("field", ["variable", "words", "path"])
@pytest.mark.parametrize("text", [b'"] [id "666"] [unique_id "x', V2_TAGS, V3_TAGS])
def test_tags_in_what_version_3_quotes_are_not_its_own(field, text):
    assert v3(**{field: text}).alert.rule == "10"


def test_a_perfect_imitation_is_never_taken_for_the_alert():
    imitation = b"' )" + V3_TAGS
    assert v3(path=imitation).alert.rule == "10"
    for field in ("variable", "words"):
        message = v3(**{field: imitation})
        assert (message.alert, message.is_lost) == (None, True)
