"""go-ftw's test suites: each stage is a request, and its output an expectation."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.content import Content
from wafsim.traffic.ftw.expectations import OUTPUT_KEYS, expected_of
from wafsim.traffic.ftw.fields import Fields, flag, section, text
from wafsim.traffic.ftw.requests import INPUT_KEYS, requests_of
from wafsim.traffic.json_stream import until_broken
from wafsim.traffic.reading import Reading

_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s++|#[^\r\n]*+|%YAML[^\r\n]*+|---(?=\s))*+[a-z][\w-]*+:\s"
)
_TESTS = re.compile(rb"(?:\A|[\r\n\xbf]) *+tests:\s")
_STAGES = re.compile(rb"[\s{]stages:\s")
_DISABLED = "Tests that their file disables, and which were not run: {}."
_UNCHECKED = (
    "Test stages that were replayed but NOT CHECKED, as they expect only what a server shows, such "
    "as status 400 or a log's text: {}."
)
_IN_PART = "Test stages of which only the rule ids were checked, not the status or text: {}."


def recognises(content: Content) -> bool:
    head = content.head
    return bool(_OPENING.match(head) and _TESTS.search(head) and _STAGES.search(head))


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    from wafsim.traffic.ftw.document import Document  # PyYAML is slow to import.

    reading.remedies, reading.why_empty = None, "the file holds no enabled test"
    document = Document(content.chunks, reading.path)
    for number, (position, test) in enumerate(until_broken(document.tests(), reading), 1):
        try:
            if not flag(section(document.facts, "meta"), "enabled", default=True):
                reading.count(_DISABLED)
                continue
            stages = test.get("stages") if isinstance(test, dict) else None
            if not stages or not isinstance(stages, list):
                raise WafsimError('a test must have a list of "stages"')
            name = _name(document.facts, test, number, reading.path)
        except WafsimError as error:
            reading.skip(error.cause, position)
            continue
        for index, stage in enumerate(stages, 1):
            where = Position(reading.path, getattr(stage, "line", position.number))
            try:
                exchanges = _stage(stage, reading)
            except WafsimError as error:
                reading.skip(error.cause, where)
                continue
            for uri_index, exchange in enumerate(exchanges, 1):
                suffix = f".{index}" * (len(stages) > 1) + f".{uri_index}" * (len(exchanges) > 1)
                yield replace(exchange, id=name + suffix, position=where)


def _name(facts: Fields, test: Fields, number: int, path: str) -> str:
    """go-ftw's name for a test: `942100-3`."""
    title, test_id = text(test, "test_title"), text(test, "test_id")
    if title and not test_id:
        return title.decode("utf-8", "replace")
    stem = os.path.basename(path).partition(".")[0]
    rule = text(facts, "rule_id").decode("utf-8", "replace") or stem
    return f"{rule}-{test_id.decode('utf-8', 'replace') or number}"


def _stage(stage: Any, reading: Reading) -> list[Exchange]:
    fields = section({"stage": stage}, "stage")
    fields = section(fields, "stage") or fields
    if "input" not in fields:
        raise WafsimError('a stage must have an "input"')
    requests = list(requests_of(section(fields, "input", INPUT_KEYS)))
    expectation, is_whole = expected_of(section(fields, "output", OUTPUT_KEYS))
    if expectation is None:
        reading.count(_UNCHECKED, warns=True)
    elif not is_whole:
        reading.count(_IN_PART)
    return [replace(request, expect=expectation) for request in requests]
