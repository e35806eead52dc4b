"""Runs the OpenAPI engine in this process, on small documents."""

import json
import pickle

from wafsim.engines.openapi.engine import OpenApiSpec
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.model.exchange import Exchange, Provenance, Response

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def open_engine(*paths, **options):
    spec = OpenApiSpec.from_options(EngineOptions(tuple(map(str, paths)), **options))
    return pickle.loads(pickle.dumps(spec)).open()


def document(paths, version="3.1.0", **rest):
    return {"openapi": version, "info": {"title": "t", "version": "1"}, "paths": paths, **rest}


def taking(schema, media_type="application/json", **media):
    """An operation with a required body."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema, **media}}}}


def record(required=(), **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def header_pairs(headers):
    pairs = headers.items() if isinstance(headers, dict) else headers
    return tuple((as_bytes(name), as_bytes(value)) for name, value in pairs)


def request(line, headers=(), body=b"", response=None, **marks):
    method, uri = map(as_bytes, line.split(" ", 1))
    provenance = Provenance(**{mark: frozenset(parts) for mark, parts in marks.items()})
    return Exchange(
        method,
        uri,
        b"HTTP/1.1",
        header_pairs(headers),
        as_bytes(body),
        response,
        provenance=provenance,
    )


def answer(status=200, headers=(), body=b""):
    return Response(status, header_pairs(headers), as_bytes(body))


def causes(outcome):
    """Each as `subject#pointer reason`."""
    return [f"{m.hits[0].variable.decode()} {m.hits[1].value.decode()}" for m in outcome.matches]


class Gateway:
    def __init__(self, *paths):
        self.engine = open_engine(*paths)

    def result(self, *arguments, **marks):
        return self.engine.run([request(*arguments, **marks)], False, Heartbeat())

    def outcome(self, *arguments, **marks):
        return self.result(*arguments, **marks).outcomes[0]

    def cause(self, *arguments, **marks):
        """None if the request passes."""
        return "; ".join(causes(self.outcome(*arguments, **marks))) or None

    def cause_of_json(self, value):
        return self.cause("POST /", JSON, json.dumps(value))
