"""Compiles schemas with jsonschema-rs. The only module that touches that package."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import quote

import jsonschema_rs

from wafsim.engines.openapi.document.nodes import pointer_step
from wafsim.engines.openapi.limits import MAX_BACKTRACKS
from wafsim.engines.openapi.schemas.formats import OWN_FORMATS
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.model.errors import WafsimError

_OPTIONS: dict[str, Any] = {
    "offline": True,
    "validate_formats": True,
    "formats": OWN_FORMATS,
    "pattern_options": jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_BACKTRACKS),
}
KNOWN_FORMATS = frozenset([*jsonschema_rs.known_formats(jsonschema_rs.Draft202012), *OWN_FORMATS])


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

    Compiled one by one, each would hold a copy of all that it refers to: gigabytes for a large
    document. So there is one validator, of an object that has a property for each schema.
    """
    bundle = _Bundle(shared)
    names = {schema: f"p{number}" for number, schema in enumerate(bundle.pointers)}
    whole = {
        "$defs": bundle.definitions,
        "properties": {
            name: {"$ref": "#" + quote(bundle.pointers[s][1:], "/$")} for s, name in names.items()
        },
        # With this the library looks up the one name that is there, and does not try them all.
        "additionalProperties": False,
    }
    try:
        is_valid = jsonschema_rs.Draft202012Validator(whole, **_OPTIONS).is_valid
    except ValueError as error:
        cause = str(error).partition("\n")[0][:200]
        raise WafsimError(f"jsonschema-rs cannot compile the schemas: {cause}") from None
    for schema, name in names.items():
        schema.is_valid = _as_property(name, is_valid)


def _as_property(name: str, is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: is_valid({name: value})


class _Bundle:
    def __init__(self, shared: Iterable[Schema]) -> None:
        names = {schema: f"s{number}" for number, schema in enumerate(shared)}
        self._shared = {schema: f"#/$defs/{name}" for schema, name in names.items()}
        self.pointers: dict[Schema, str] = {}
        self.definitions = {
            name: self._whole(each, self._shared[each]) for each, name in names.items()
        }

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
