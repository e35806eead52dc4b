"""Draws values that fit a schema, and spoils them. It shares no code with the engine."""

import copy

_FORMATS = {
    "date": "2025-02-28",
    "date-time": "2025-02-28T09:30:00Z",
    "email": "ann@shop.example",
    "uri": "https://shop.example/a?b=c",
    "uuid": "3f2b8c1e-7d4a-4e0b-9c55-0a1b2c3d4e5f",
    "byte": "dGVh",
    "ipv4": "192.0.2.7",
}
_WORDS = ("tea", "green tea", "thé", "a&b", "50%", "x+y", "42", "true")
_OPTIONAL_DEPTH = 3


class NoValueError(Exception):
    """The schema asks for more than this generator can do."""


class Values:
    """`withheld` is `readOnly` or `writeOnly`. `as_text` hides types and has nothing empty.

    `spoilers` gathers the ways to make the last value invalid: a name, a path, and what goes there.
    """

    def __init__(self, root, draw, withheld, as_text=False):
        self._root, self._draw, self._withheld, self._as_text = root, draw, withheld, as_text
        self.spoilers = []

    def resolved(self, node):
        while "$ref" in node:
            target = self._root
            for key in node["$ref"].split("/")[1:]:
                target = target[key]
            node = target
        return node

    def merged(self, schema):
        schema = self.resolved(schema)
        whole = {key: value for key, value in schema.items() if key != "allOf"}
        for part in map(self.merged, schema.get("allOf", ())):
            properties = dict(whole.get("properties", {}))
            for name, each in part.get("properties", {}).items():
                properties[name] = (
                    {"allOf": [properties[name], each]} if name in properties else each
                )
            required = [*whole.get("required", ()), *part.get("required", ())]
            whole = part | whole | ({"properties": properties} if properties else {})
            whole |= {"required": required} if required else {}
            if "nullable" in part and "nullable" not in schema:
                whole["nullable"] = None  # It depends on the other parts, so null is not drawn.
        return whole

    def value(self, schema, path=(), can_spoil=True):
        schema, draw = self.merged(schema), self._draw
        if len(path) > 12:
            raise NoValueError
        if alternatives := schema.get("anyOf") or schema.get("oneOf"):
            if not self._as_text and schema.get("nullable") and draw.random() < 0.5:
                return None
            is_deep = len(path) >= _OPTIONAL_DEPTH
            chosen = alternatives[0] if is_deep else draw.choice(alternatives)
            # What spoils one alternative may fit another.
            value = self.value(chosen, path, can_spoil and len(alternatives) == 1)
            if schema.get("nullable") and ("null", path, None) in self.spoilers:
                self.spoilers.remove(("null", path, None))
            return value
        kinds = schema.get("type", "object" if "properties" in schema else "string")
        kind = kinds[0] if isinstance(kinds, list) else kinds
        if can_spoil:
            self.spoilers += ((name, path, bad) for name, bad in self._spoiling(schema, kind))
        if (
            not self._as_text
            and (schema.get("nullable") or "null" in kinds)
            and draw.random() < 0.2
        ):
            return None
        if "enum" in schema or "const" in schema:
            return draw.choice(schema.get("enum") or [schema["const"]])
        if kind == "object":
            return self._object(schema, path, can_spoil)
        if kind == "array":
            least = max(schema.get("minItems", 0), self._as_text)
            count = least if len(path) > _OPTIONAL_DEPTH else max(least, draw.randint(0, 2))
            return [
                self.value(schema.get("items", {}), (*path, n), can_spoil) for n in range(count)
            ]
        return self._scalar(schema, kind)

    def _scalar(self, schema, kind):
        if kind == "boolean":
            return self._draw.random() < 0.5
        if kind in ("integer", "number"):
            number = self._draw.randint(schema.get("minimum", 0), schema.get("maximum", 1000))
            return number + 0.5 if kind == "number" and "maximum" not in schema else number
        if "pattern" in schema:
            return schema.get("example") or schema["pattern"].strip("^$")
        word = self._draw.choice(_WORDS).ljust(schema.get("minLength", 0), "x")
        return _FORMATS.get(schema.get("format")) or word[: schema.get("maxLength")]

    def _object(self, schema, path, can_spoil):
        members, required = {}, schema.get("required", ())
        properties = schema.get("properties", {})
        share = min(0.6, 4 / (len(properties) or 1)) * (len(path) < _OPTIONAL_DEPTH)
        for name, each in properties.items():
            if (self.merged(each) | each).get(self._withheld):
                if can_spoil and self._root["openapi"] < "3.1" and self._draw.random() < 0.3:
                    value = self.value(each, (*path, name), False)
                    self.spoilers.append((self._withheld, (*path, name), value))
            elif name in required or self._draw.random() < share or (self._as_text and not members):
                members[name] = self.value(each, (*path, name), can_spoil)
        if not properties and schema.get("additionalProperties") is not False:
            others = schema.get("additionalProperties")
            members["note"] = self.value(
                others if isinstance(others, dict) else {}, (*path, "note"), False
            )
        if self._as_text and path and not members:
            raise NoValueError
        if can_spoil and not (self._as_text and len(members) == 1):
            self.spoilers += (("missing", (*path, n), ...) for n in required if n in members)
        if can_spoil and schema.get("additionalProperties") is False:
            self.spoilers.append(("extra", (*path, "surplus"), "x"))
        return members

    def _spoiling(self, schema, kind):
        if "type" in schema and kind in ("integer", "number", "boolean"):
            yield "type", "many"
        elif "type" in schema and not self._as_text:
            yield "type", 7
        refuses_null = schema.get("nullable", False) is False and not self._as_text
        if refuses_null and "null" not in schema.get("type", "null"):
            yield "null", None
        if kind == "integer":
            yield "fraction", 1e-05
        if kind == "string" and ("enum" in schema or "const" in schema):
            yield "enum", "none-of-them"
        if kind == "string" and "pattern" in schema:
            yield "pattern", "!!"
        if kind == "string" and schema.get("format") in _FORMATS:
            yield "format", f"not a {schema['format']}"
        if kind == "string" and "maxLength" in schema:
            yield "too long", "x" * (schema["maxLength"] + 1)
        if kind in ("integer", "number"):
            if "maximum" in schema or schema.get("format") in ("int32", "int64"):
                yield "too large", schema.get("maximum", 2**63) + 1
            if "minimum" in schema:
                yield "too small", schema["minimum"] - 1


def spoiled(value, path, replacement):
    """A copy with the replacement at the path; `...` removes what is there."""
    if not path:
        return replacement
    parent = whole = copy.deepcopy(value)
    for key in path[:-1]:
        parent = parent[key]
    if replacement is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = replacement
    return whole
