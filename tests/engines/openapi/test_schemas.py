import json

import pytest

from tests.engines.openapi.support import INTEGER, JSON, STRING, answer, array, record, ref, taking
from wafsim.model.outcome import REGEX_LIMIT

SCHEMAS = {"Word": STRING}


def rejected(api, values):
    return [value for value in values if api.cause_of_json(value)]


@pytest.mark.parametrize(
    ("version", "schema", "good", "bad"),
    [
        ("3.0.3", STRING | {"nullable": True}, [None, ""], [1]),
        ("3.0.3", STRING | {"nullable": True, "enum": ["a"]}, [None, "a"], ["b"]),
        ("3.0.3", {"nullable": True, "allOf": [ref("Word")]}, [None, ""], [1]),
        ("3.0.3", STRING, [""], [None]),
        ("3.1.0", STRING | {"nullable": True}, [""], [None]),
        ("3.0.3", {"minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
        ("3.0.3", {"maximum": 1, "exclusiveMaximum": False}, [1], [1.5]),
        ("3.1.0", {"exclusiveMaximum": 1}, [0.5], [1]),
        ("3.0.3", ref("Word") | {"maxLength": 1}, ["ab"], [1]),
        ("3.1.0", ref("Word") | {"maxLength": 1}, ["a"], ["ab", 1]),
        ("3.1.0", {"format": "int32"}, [2**31 - 1, -(2**31), "x"], [2**31, -(2**31) - 1]),
        ("3.1.0", {"format": "int64", "minimum": 0}, [2**63 - 1], [2**63, -1]),
        ("3.1.0", {"format": "byte"}, ["", "YQ=="], ["YQ", "Y!=="]),
        ("3.1.0", {"format": "date"}, ["2024-02-29"], ["2025-02-29"]),
        ("3.1.0", {"format": "duration"}, ["PT1.5S", "PT1H5S", "-P2W"], ["P", "P1DT", "PT1S1H"]),
        ("3.1.0", {"format": "hostname"}, ["r3--a.example"], ["", "a-.b", "a..b", "a b"]),
        ("3.1.0", {"pattern": r"^\<[^\>]\\\>$"}, ["<a\\>"], ["a", "<>\\>"]),
        ("3.1.0", {"format": "shoe-size"}, ["x"], []),
        ("3.1.0", {"multipleOf": 0.01}, [19.99], [19.999]),
        ("3.1.0", {"const": {"$ref": "#/nowhere"}}, [{"$ref": "#/nowhere"}], [{}]),
        (
            "3.1.0",
            record(**{"$ref": INTEGER, "a/b ~%é#": INTEGER}),
            [{"$ref": 1}],
            [{"a/b ~%é#": ""}],
        ),
        ("3.1.0", {"pattern": r"^[\w-.]+$"}, ["a-b.c"], ["a/b"]),
        ("3.1.0", {"pattern": r"^{\d{2}}\Qa.\E[^]\Z"}, ["{12}a.\n"], ["{12}ab!"]),
        ("3.1.0", {"pattern": r"^(?=.*\d)\p{L}+\d$"}, ["é1"], ["é", "é٣"]),
        ("3.1.0", {"pattern": "^(a+)+$"}, ["aa"], ["a" * 5000 + "!"]),
        ("3.1.0", {"patternProperties": {"(": {}}, "additionalProperties": False}, [{"a": 1}], []),
    ],
)
def test_keywords(posting, version, schema, good, bad):
    assert rejected(posting(schema, version, SCHEMAS), good + bad) == bad


def test_a_pattern_that_backtracks_is_a_limit(posting):
    outcome = posting({"pattern": r"^(?=a)(a+)+\1$"}).outcome("POST /", JSON, f'"{"a" * 40}!"')
    assert outcome.blocked
    assert [limit.kind for limit in outcome.limits] == [REGEX_LIMIT]


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
def test_properties_that_travel_one_way(gateway, version):
    base = record(id=ref("Id"), secret=STRING | {"writeOnly": True})
    user = {"allOf": [ref("Base"), {"required": ["id", "secret"]}]}
    responses = {"200": {"content": {"application/json": {"schema": user}}}}
    schemas = {"Base": base, "Id": INTEGER | {"readOnly": True}}
    api = gateway(
        {"/": {"post": taking(user) | {"responses": responses}}},
        version,
        components={"schemas": schemas},
    )

    def cause(sent, returned):
        return api.cause("POST /", JSON, json.dumps(sent), answer(200, JSON, json.dumps(returned)))

    both, is_3_0 = {"id": 1, "secret": ""}, version < "3.1"
    assert cause({"secret": ""}, {"id": 1}) is None
    assert cause({}, {"id": 1}) == "body#/secret is required"
    assert cause({"secret": ""}, {}) == "response.body#/id is required"
    assert ("body#/id is read-only" in str(cause(both, {"id": 1}))) == is_3_0
    assert ("body#/secret is write-only" in str(cause({"secret": ""}, both))) == is_3_0


PETS = {
    "Pet": {
        "oneOf": [ref("Cat"), ref("Dog"), ref("Fish"), {"type": "null"}],
        "discriminator": {"propertyName": "kind", "mapping": {"hound": "Dog", "gone": "Gone"}},
    },
    "Cat": {"allOf": [ref("Pet"), record(lives=INTEGER)]},
    "Dog": record(["bark"]),
    "Fish": record(kind={"enum": ["fish"]}),
}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"kind": "Cat", "bark": 1}, None),
        ({"kind": "hound", "bark": 1}, None),
        ({"kind": "fish"}, None),
        ({"kind": "Cat", "lives": "", "bark": 1}, "body#/lives is not of type integer"),
        ({"kind": "Dog"}, "body#/bark is required"),
        ({"kind": "newt"}, 'body#/kind is none of ["fish", "Cat", "Dog", "Fish", "hound"]'),
        ({}, "body#/kind is required"),
    ],
)
def test_a_discriminator_picks_one_alternative(posting, value, cause):
    api = posting(ref("Pet"), schemas=PETS)
    assert api.cause_of_json(value) == cause
    assert ["leads to nothing" in each for each in api.engine.loaded.warnings] == [True]


_CLOSED = {"allOf": [record(a=INTEGER)], "unevaluatedProperties": False}
_EITHER = {"anyOf": [STRING, record(["a"], a=INTEGER), record(["b"], b=INTEGER)]}


@pytest.mark.parametrize(
    ("schema", "value", "cause", "keyword"),
    [
        (
            array(record(**{"a/b": INTEGER})),
            [{}, {"a/b": ""}],
            "/1/a~1b is not of type integer",
            "/items/properties/a~1b/type",
        ),
        ({"additionalProperties": False}, {"01": 1}, "/01 is not allowed", "/additionalProperties"),
        (
            {"patternProperties": {"^x": INTEGER}},
            {"a": "", "x": ""},
            "/x is not of type integer",
            "/patternProperties/^x/type",
        ),
        (
            {"propertyNames": {"maxLength": 1}},
            {"ab": 1},
            "/ab has a name that is not allowed",
            "/propertyNames",
        ),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, "/b is required", "/dependentRequired"),
        (
            {"dependentSchemas": {"a": record(["b"])}},
            {"a": 1},
            "/b is required",
            "/dependentSchemas/a/required",
        ),
        ({"prefixItems": [STRING], "items": False}, ["", 1], "/1 is not allowed", "/items"),
        ({"contains": INTEGER}, [""], " has too few or too many items", "/contains"),
        ({"if": INTEGER, "then": {"minimum": 3}}, 2, " is less than 3", "/then/minimum"),
        ({"not": INTEGER}, 2, " is what 'not' forbids", "/not"),
        ({"format": "int32"}, 2**40, " is greater than 2147483647", "/format"),
        ({"oneOf": [INTEGER, {}]}, 2, " fits more than one", "/oneOf"),
        (_CLOSED, {"a": 1, "b": 1}, "/b is not allowed", "/unevaluatedProperties"),
        (_EITHER, {"b": ""}, "/b is not of type integer", "/anyOf/2/properties/b/type"),
        (
            {"anyOf": [record(k={"const": 1}, a=INTEGER), record(k={"enum": [2]}, a={}, b={})]},
            {"k": 1, "a": "", "b": ""},
            "/a is not of type integer",
            "/anyOf/0/properties/a/type",
        ),
        (_EITHER, {}, " fits none of the alternatives", "/anyOf"),
        (_EITHER, 1, " is not of type object or string", "/anyOf"),
    ],
)
def test_a_cause_points_into_the_value_and_the_document(posting, schema, value, cause, keyword):
    api = posting(ref("S"), schemas={"S": schema})
    assert api.cause_of_json(value).startswith(f"body#{cause}")
    place = api.outcome("POST /", JSON, json.dumps(value)).matches[0].hits[1].variable.decode()
    assert place.partition("#")[2] == f"/components/schemas/S{keyword}"


def test_nested_alternatives_do_not_multiply(posting):
    either = {"anyOf": [record([name], a=ref("S"), **{name: INTEGER}) for name in "xy"]}
    value = {"x": "bad"}
    for _ in range(150):
        value = {"a": value, "x": 1}
    cause = posting(ref("S"), schemas={"S": either}).cause_of_json(value)
    assert cause == f"body#{'/a' * 150}/x is not of type integer"


def test_a_cause_is_found_in_a_child_whose_parent_lists_it(posting):
    cause = posting(ref("Cat"), schemas=PETS).cause_of_json({"kind": "Cat", "lives": ""})
    assert cause == "body#/lives is not of type integer"


_INNER = {"oneOf": [ref("A"), ref("B")]}


@pytest.mark.parametrize(
    ("tags", "alternatives", "mapping"),
    [
        ([[1], [True]], [ref("A"), ref("B")], {}),
        ([["x", "y"], ["z"]], [ref("A"), ref("B")], {}),
        ([["x"], ["x"]], [ref("A"), ref("B")], {}),
        ([[1, 2], [2, 1]], [ref("A"), ref("B")], {"1": "A", "2": "B"}),
        ([["x"], ["y"]], [ref("Inner"), ref("C")], {}),
        ([["x"], ["x"]], [_INNER, ref("C")], {"x": _INNER}),
    ],
)
def test_tags_as_generators_write_them(posting, tags, alternatives, mapping):
    schemas = {
        name: record([name], kind={"enum": values}, **{name: INTEGER})
        for name, values in zip("ABC", [*tags, ["c"]], strict=True)
    }
    union = {"oneOf": alternatives, "discriminator": {"propertyName": "kind", "mapping": mapping}}
    api = posting(union, schemas=schemas | {"Inner": _INNER})
    for name, (tag, *_) in zip("AB", tags, strict=True):
        assert api.cause_of_json({"kind": tag, name: 1}) is None
        assert api.cause_of_json({"kind": tag, name: ""}) == f"body#/{name} is not of type integer"
        assert api.cause_of_json({"kind": "other", name: 1})


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
def test_a_child_may_make_a_required_property_read_only(posting, version):
    child = {"allOf": [ref("Base"), record(id={"readOnly": True})]}
    api = posting(record(child=child, base=ref("Base")), version, {"Base": record(["id", "name"])})
    assert api.cause_of_json({"child": {"name": ""}}) is None
    assert api.cause_of_json({"child": {}}) == "body#/child/name is required"
    assert api.cause_of_json({"base": {"name": ""}}) == "body#/base/id is required"
