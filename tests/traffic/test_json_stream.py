import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traffic.support import skips
from wafsim.model.errors import WafsimError
from wafsim.traffic import json_stream, limits
from wafsim.traffic.content import Content
from wafsim.traffic.json_stream import JsonScanner
from wafsim.traffic.reading import Reading

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=10,
)


def pieces(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


def read(data, size=7):
    reading = Reading("file")
    found = json_stream.records(Content(pieces(data, size), reading), reading)
    return [(position.number, value) for position, value in found], skips(reading.recording)


@given(st.lists(VALUES, max_size=5), st.integers(1, 9), st.booleans(), st.sampled_from([None, 1]))
def test_any_split_of_an_array_gives_its_elements(values, size, escaped, indent):
    found, skipped = read(json.dumps(values, ensure_ascii=escaped, indent=indent).encode(), size)
    assert ([value for _, value in found], skipped) == (values, [])


def test_pretty_printed_objects_in_a_row_keep_their_lines():
    data = b'\xef\xbb\xbf{\r\n "a": 1\r\n}\r\n\r\n{\r\n "a": "\xff"\r\n}\r\n'
    assert read(data) == ([(1, {"a": 1}), (5, {"a": "\udcff"})], [])


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b'{"a": "b', "cut off"),
        (b"{}", "cut off"),
        (b'{"a" 1}, {"and": "much more"}]', "Expecting ':'"),
        (b"{} {}]", "Expecting ','"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_what_precedes_the_damage_is_kept(rest, cause):
    found, [(reason, line, count)] = read(b'[\n{"a": 1},\n' + rest, 4096)
    assert (found[0], line, count) == ((2, {"a": 1}), 3, 1)
    assert cause in reason


def test_a_record_over_the_limit_ends_the_document(monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_RECORD_BYTES", 100)
    found, [(reason, _, _)] = read(b'[1, "' + b"a" * 200 + b'"]')
    assert found == [(1, 1)]
    assert "a record is over" in reason


def test_a_fault_of_the_file_itself_is_no_skipped_record():
    reading = Reading("file")

    def chunks():
        yield b"[1, "
        raise reading.error("cannot decompress")

    scanner = JsonScanner(chunks(), "file")
    found = ((position, scanner.value()) for position in scanner.elements())
    with pytest.raises(WafsimError, match="cannot decompress"):
        list(json_stream.until_broken(found, reading))
