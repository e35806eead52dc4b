"""Compiles schemas with jsonschema-rs. The only module that touches that package."""

import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple

import jsonschema_rs

from wafsim.engines.openapi.document.nodes import pointer_step
from wafsim.engines.openapi.limits import MAX_BACKTRACKS
from wafsim.engines.openapi.schemas.schema import Schema

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")


def _is_base64(text: str) -> bool:
    return len(text) % 4 == 0 and _BASE64.fullmatch(text) is not None


_OWN_FORMATS = {"byte": _is_base64}
_OPTIONS: dict[str, Any] = {
    "offline": True,
    "validate_formats": True,
    "formats": _OWN_FORMATS,
    "pattern_options": jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_BACKTRACKS),
}
KNOWN_FORMATS = frozenset([*jsonschema_rs.known_formats(jsonschema_rs.Draft202012), *_OWN_FORMATS])


class Failure(NamedTuple):
    """`missing` is a property that was asked for. A pattern that `gave_up` has no answer."""

    keyword: str
    missing: str | None
    gave_up: bool


def library_version() -> str:
    return version("jsonschema-rs")


@lru_cache(maxsize=4096)
def pattern_schema(pattern: str) -> jsonschema_rs.Validator | None:
    """None if the library cannot compile the pattern."""
    try:
        return jsonschema_rs.Draft202012Validator({"pattern": pattern}, **_OPTIONS)
    except ValueError:
        return None


def failed_assertion(schema: Schema, value: Any) -> Failure | None:
    try:
        _assertions_of(schema).validate(value)
    except jsonschema_rs.ValidationError as error:
        kind, kinds = error.kind, jsonschema_rs.ValidationErrorKind
        missing = kind.property if isinstance(kind, kinds.Required) else None
        gave_up = isinstance(kind, kinds.BacktrackLimitExceeded)
        return Failure(str(error.schema_path[0]), missing, gave_up)
    return None


@lru_cache(maxsize=4096)
def _assertions_of(schema: Schema) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(schema.assertions, **_OPTIONS)


def compile_schemas(shared: Iterable[Schema]) -> None:
    """Gives every schema its `is_valid`. `shared` are all that are not part of just one other.

    They go into one bundle: compiled one by one, each would hold a copy of all that it refers to.
    """
    bundle = _Bundle(shared)
    validators = jsonschema_rs.validator_map_for(bundle.json, **_OPTIONS)
    for schema, pointer in bundle.pointers.items():
        if (validator := validators.get(pointer)) is None:
            raise schema.node.error("jsonschema-rs cannot compile this schema")
        schema.is_valid = validator.is_valid


class _Bundle:
    def __init__(self, shared: Iterable[Schema]) -> None:
        names = {schema: f"s{number}" for number, schema in enumerate(shared)}
        self._shared = {schema: f"#/$defs/{name}" for schema, name in names.items()}
        self.pointers: dict[Schema, str] = {}
        definitions = {name: self._whole(each, self._shared[each]) for each, name in names.items()}
        self.json = {"$schema": _DIALECT, "$defs": definitions}

    def _whole(self, schema: Schema, pointer: str) -> dict[str, Any]:
        json = {"not": {}} if schema.refusal else dict(schema.assertions)
        for keyword, part in schema.single.items():
            json[keyword] = self._part(part, f"{pointer}/{keyword}")
        for keyword, parts in schema.listed.items():
            json[keyword] = [self._part(p, f"{pointer}/{keyword}/{n}") for n, p in enumerate(parts)]
        for keyword, named in schema.named.items():
            json[keyword] = {
                name: self._part(part, f"{pointer}/{keyword}{pointer_step(name)}")
                for name, part in named.items()
            }
        self.pointers[schema] = pointer
        return json

    def _part(self, schema: Schema, pointer: str) -> dict[str, Any] | bool:
        if schema.refusal:
            schema.is_valid = _never
            return False
        if schema in self._shared:
            return {"$ref": self._shared[schema]}
        return self._whole(schema, pointer)


def _never(_: object) -> bool:
    return False
