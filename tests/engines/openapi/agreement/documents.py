"""The documents on which the verdicts are compared, parsed without the engine's reader."""

import gzip
import json
import re
from itertools import product

import yaml

from tests.engines.openapi.support import INTEGER, STRING, array, document, record, ref, taking

_JSON_WORD = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class _Loader(yaml.CBaseLoader):
    """Makes only JSON's types, and keys that are text."""

    def construct_scalar(self, node):
        is_typed = not node.style and _JSON_WORD.fullmatch(node.value)
        return json.loads(node.value) if is_typed else node.value

    def construct_mapping(self, node, deep=False):
        return {key.value: self.construct_object(value, True) for key, value in node.value}


def parsed(path):
    content = path.read_bytes()
    return yaml.load(gzip.decompress(content) if path.suffix == ".gz" else content, _Loader)


def without_dialect(root):
    return {key: value for key, value in root.items() if key != "jsonSchemaDialect"}


def without_brackets(root):
    """The same schemas, written so that openapi-core can read them: forms become JSON, and
    deepObject parameters go.
    """
    paths = {}
    for path, item in root["paths"].items():
        paths[path] = {}
        for method, operation in item.items():
            kept = [
                each for each in operation.get("parameters", ()) if each["style"] != "deepObject"
            ]
            body = operation["requestBody"]
            (media,) = body["content"].values()
            content = {"application/json": {"schema": media["schema"]}}
            paths[path][method] = operation | {
                "parameters": kept,
                "requestBody": body | {"content": content},
            }
    return root | {"paths": paths}


def every_style(version):
    """What the public documents lack: each style of each location, and more kinds of schema."""
    number = {"type": "integer", "minimum": 1, "maximum": 9}
    shapes = {"one": number, "list": array(number), "object": record(["x"], x=number, y=number)}
    styles = {
        "path": ["simple", "label", "matrix"],
        "query": ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
        "header": ["simple"],
        "cookie": ["form"],
    }
    undefined = {"spaceDelimited": ("one", True), "pipeDelimited": ("one", True)}
    undefined["deepObject"] = ("one", "list", False)
    paths, done = {}, {"responses": {"204": {"description": ""}}}
    for location, names in styles.items():
        for style, shape, explode in product(names, shapes, (False, True)):
            if {shape, explode}.isdisjoint(undefined.get(style, ())):
                parameter = {"name": "v", "in": location, "required": True, "style": style}
                parameter |= {"explode": explode, "schema": shapes[shape]}
                path = f"/{location}/{style}/{shape}/{explode}" + "/{v}" * (location == "path")
                paths[path] = {"get": {"parameters": [parameter], **done}}
    formats = ("date", "date-time", "email", "uri", "uuid", "byte", "ipv4")
    flat = record(["count"], count=number, on={"type": "boolean"}, tags=array(STRING))
    schemas = {
        "Formats": record(**{name: STRING | {"format": name} for name in formats}),
        "Cat": record(["kind", "lives"], kind={"type": "string", "enum": ["Cat"]}, lives=number),
        "Dog": record(["kind"], kind={"type": "string", "enum": ["Dog"]}, good={"type": "boolean"}),
        "Pet": {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}},
        "Tree": record(["size"], size=number, branches=array(ref("Tree"))),
        "Note": record(
            ["text"],
            text=STRING | {"nullable": True} if version < "3.1" else {"type": ["string", "null"]},
        ),
        "User": record(
            ["id", "secret"],
            id=INTEGER | {"readOnly": True},
            secret=STRING | {"writeOnly": True},
            code={"type": "string", "pattern": "^[A-Z]{2}$", "example": "PT"},
        )
        | {"additionalProperties": False},
    }
    for name in schemas:
        answers = {"2XX": {"description": "", **taking(ref(name))["requestBody"]}}
        del answers["2XX"]["required"]
        paths[f"/json/{name}"] = {"post": taking(ref(name)) | {"responses": answers}}
    for media_type in ("application/x-www-form-urlencoded", "multipart/form-data"):
        paths[f"/{media_type}"] = {"post": taking(flat, media_type) | done}
    paths["/text"] = {"post": taking(STRING | {"maxLength": 20}, "text/plain") | done}
    schemes = {
        each: {"type": "apiKey", "in": each, "name": "key"} for each in styles if each != "path"
    }
    schemes["basic"] = {"type": "http", "scheme": "basic"}
    for name in schemes:
        paths[f"/secured/{name}"] = {"get": {"security": [{name: []}], **done}}
    components = {"schemas": schemas, "securitySchemes": schemes}
    return document(paths, version, servers=[{"url": "/v2"}], components=components)


PUBLIC = ("asana-3.0.yaml", "burgershop-3.1.yaml", "petstore-3.0.json", "stripe-3.0.yaml.gz")
# openapi-core rejects most valid traffic of these, so they are compared in a second form too.
ADAPTED = {"burgershop-3.1.yaml": without_dialect, "stripe-3.0.yaml.gz": without_brackets}
