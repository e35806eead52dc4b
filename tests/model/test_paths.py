import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafsim.model.paths import IDENTIFIERS, path_pattern, split_uri


@pytest.mark.parametrize(
    ("uri", "pattern"),
    [
        (b"/post/17/comment?page=2", b"/post/{id}/comment"),
        (b"HTTP://shop.example:8080/post/17/", b"/post/{id}/"),
        (b"/u/123e4567-e89b-12d3-a456-426614174000", b"/u/{uuid}"),
        (b"/f/0123456789abcdef/cafe", b"/f/{hex}/cafe"),
        (b"/v2/17.json/%31/17%0a/17\n/../1", b"/v2/17.json/%31/17%0a/17\n/../{id}"),
        (b"/post/{id}", b"/post/%7Bid}"),
        (b"*", b"*"),
    ],
)
def test_only_a_whole_identifier_becomes_a_placeholder(uri, pattern):
    assert path_pattern(uri) == pattern


def test_an_empty_query_differs_from_none():
    assert split_uri(b"https://h/a?") == (b"https://h", b"/a", b"")
    assert split_uri(b"/a") == (b"", b"/a", None)


@given(st.one_of([st.from_regex(each, fullmatch=True) for each in IDENTIFIERS.values()]))
def test_no_placeholder_stands_for_a_dot_a_slash_or_an_escape(segment):
    assert re.fullmatch("[0-9A-Fa-f-]+", segment)
