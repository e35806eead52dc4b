"""Reads a JSON document. The `json` module tells no lines, so a scan of the text finds them."""

import json
import re
from collections.abc import Iterator

from wafsim.engines.openapi.document.tree import TOO_DEEP, Tree
from wafsim.engines.openapi.limits import MAX_DOCUMENT_DEPTH
from wafsim.engines.openapi.wire.json_text import without_lone_surrogates
from wafsim.model.errors import Position, WafsimError

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?(?P<key>\s*+:)?|[][{}]', re.DOTALL)


def read_json(text: str, file: str) -> Tree:
    tree, lines = Tree(), iter(list(_key_lines(text, file)))
    try:
        tree.root = json.loads(
            without_lone_surrogates(text),
            object_pairs_hook=lambda entries: tree.mapping(entries, next(lines)),
            strict=False,
        )
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise WafsimError(cause, Position(file, error.lineno)) from None
    except ValueError:
        raise WafsimError("it holds a number of thousands of digits", Position(file)) from None
    return tree


def _key_lines(text: str, file: str) -> Iterator[list[int]]:
    """The lines of each object's keys, in the order in which the objects end."""
    open_keys: list[list[int]] = []
    line, counted_to = 1, 0
    for token in _TOKEN.finditer(text):
        line += text.count("\n", counted_to, token.start())
        counted_to = token.start()
        kind = text[counted_to]
        if kind in "[{":
            open_keys.append([])
            if len(open_keys) > MAX_DOCUMENT_DEPTH:
                raise WafsimError(TOO_DEEP, Position(file, line))
        elif not open_keys:
            return
        elif token["key"]:
            open_keys[-1].append(line)
        elif kind == "}":
            yield open_keys.pop()
        elif kind == "]":
            open_keys.pop()
