import pytest

from tests.engines.openapi.support import INTEGER, STRING, array, record, ref

LIST, OBJECT = [3, 4], {"x": 1, "y": "2"}
SCHEMAS = {int: INTEGER, list: array(INTEGER), dict: record(x=INTEGER, y=STRING)}


@pytest.fixture
def sending(gateway):
    """Gives the cause for which a parameter `v` is rejected."""

    def send(location, text, schema, **more):
        parameter = {"name": "v", "in": location, "required": True, "schema": schema, **more}
        schemas = {"Lists": array(ref("Lists"))}
        path = "/{v}" if location == "path" else "/"
        api = gateway({path: {"get": {"parameters": [parameter]}}}, components={"schemas": schemas})
        uri = {"path": f"/{text}", "query": f"/?{text}"}.get(location, "/")
        lines = [("V" if location == "header" else "Cookie", line) for line in text.split("\n")]
        return api.cause(f"GET {uri}", lines if location in ("header", "cookie") else ())

    return send


@pytest.mark.parametrize(
    ("location", "style", "explode", "text", "value"),
    [
        ("path", "simple", False, "3,4", LIST),
        ("path", "simple", False, "x,1,y,2", OBJECT),
        ("path", "simple", True, "x=1,y=2", OBJECT),
        ("path", "label", False, ".5", 5),
        ("path", "label", False, ".3,4", LIST),
        ("path", "label", True, ".3.4", LIST),
        ("path", "label", True, ".x=1.y=2", OBJECT),
        ("path", "matrix", False, ";v=5", 5),
        ("path", "matrix", False, ";v=3,4", LIST),
        ("path", "matrix", False, ";v=x,1,y,2", OBJECT),
        ("path", "matrix", True, ";v=3;v=4", LIST),
        ("path", "matrix", True, ";x=1;y=2", OBJECT),
        ("query", "form", True, "v=3&w=1&v=4", LIST),
        ("query", "form", True, "v=3", [3]),
        ("query", "form", True, "x=1&other=3&y=2", OBJECT),
        ("query", "form", False, "v=3%2C4", LIST),
        ("query", "form", False, "v=", []),
        ("query", "form", False, "v=x,1,y,2", OBJECT),
        ("query", "spaceDelimited", False, "v=3%204", LIST),
        ("query", "spaceDelimited", False, "v=3+4", LIST),
        ("query", "pipeDelimited", False, "v=x|1|y|2", OBJECT),
        ("query", "deepObject", True, "v[x]=1&v%5By%5D=2", OBJECT),
        ("query", "deepObject", True, "v[]=3&v[]=4", LIST),
        ("query", "deepObject", True, "v[10]=4&v[9]=3", LIST),
        ("header", "simple", False, "3, 4", LIST),
        ("header", "simple", False, "3\n4", LIST),
        ("header", "simple", True, "x=1,y=2", OBJECT),
        ("cookie", "form", True, 'a=b; v="5"', 5),
        ("cookie", "form", False, "a=b\nv=3%2C4", LIST),
        ("cookie", "form", True, "x=1; y=2", OBJECT),
    ],
)
def test_styles(sending, location, style, explode, text, value):
    schema = SCHEMAS[type(value)] | {"const": value}
    assert sending(location, text, schema, style=style, explode=explode) is None
    assert "is not 0" in sending(
        location, text, schema | {"const": 0}, style=style, explode=explode
    )


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (INTEGER, ["-7", "007"], ["", "1.5", "1e3", "1_0", "%201", "%D9%A3", "9" * 5000]),
        ({"type": "number"}, ["1", "-.5", "1e3"], ["NaN", "inf", "1e999", "0x1"]),
        ({"type": "boolean"}, ["true", "False"], ["1", "yes", ""]),
        ({"type": ["integer", "null"]}, ["1", ""], ["x", "null"]),
        ({"enum": [1, "2", True]}, ["1", "2", "true"], ["3"]),
        (
            {"anyOf": [{"type": "integer", "maximum": 5}, {"pattern": "^99$", **STRING}]},
            ["5", "99"],
            ["6"],
        ),
        ({"allOf": [{"minimum": 3}]}, ["3"], ["2"]),
        ({"oneOf": [INTEGER, array(INTEGER)]}, ["1", "1&v=2"], ["x"]),
        ({"type": "array", "prefixItems": [STRING, INTEGER]}, ["1&v=2"], ["1&v=x"]),
        (INTEGER, ["1&v=2"], ["1&v=x", "x&v=1"]),
        (STRING | {"maxLength": 1}, ["%C3%A9", "%E9", "+"], ["%zz"]),
        (ref("Lists"), [], ["x"]),
    ],
)
def test_text_gets_the_type_of_its_schema(sending, schema, good, bad):
    assert [text for text in good + bad if sending("query", f"v={text}", schema)] == bad


def test_alternatives_may_disagree_on_a_members_type(sending):
    kinds = [record(["kind"], kind={"const": k}, id={"type": k}) for k in ("string", "integer")]
    for kind in ("string", "integer"):
        assert (
            sending("query", f"v[kind]={kind}&v[id]=5", {"oneOf": kinds}, style="deepObject")
            is None
        )
    cause = sending("query", "v[kind]=integer&v[id]=x", {"oneOf": kinds}, style="deepObject")
    assert cause.startswith("query.v#")


@pytest.mark.parametrize(
    ("location", "text", "more", "cause"),
    [
        ("query", "w=1", {}, "is required"),
        ("query", "w=1", {"required": False}, None),
        ("query", "v=", {"allowEmptyValue": True}, None),
        ("cookie", "V=1", {}, "is required"),
        ("path", "5", {"style": "label"}, "does not start with '.'"),
        ("path", ";w=5", {"style": "matrix"}, "is not in the matrix style"),
        ("query", "v=1&v[a]=2", {"style": "deepObject"}, "is sent both as a value and with"),
        ("query", "v" + "[a]" * 33, {"style": "deepObject"}, "is nested more than 32 deep"),
    ],
)
def test_missing_and_malformed(sending, location, text, more, cause):
    found = sending(location, text, INTEGER, **more)
    assert found.startswith(f"{location}.v# {cause}") if cause else found is None


def test_content(sending):
    content = {"application/json": {"schema": record(a=array(INTEGER))}}
    assert sending("header", '{"a": [1, 2]}', None, content=content) is None
    assert (
        sending("query", 'v={"a":["1"]}', None, content=content)
        == "query.v#/a/0 is not of type integer"
    )
    assert sending("query", "v={", None, content=content) == "query.v# is not valid JSON"


def test_a_free_form_object_leaves_other_parameters_alone(gateway):
    free = {
        "name": "f",
        "in": "query",
        "schema": {"type": "object", "additionalProperties": INTEGER},
    }
    api = gateway({"/": {"get": {"parameters": [free, {"name": "q", "in": "query"}]}}})
    assert api.cause("GET /?q=tea&a=1") is None
    assert api.cause("GET /?q=tea&a=x") == "query.f#/a is not of type integer"


SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "app": {"type": "apiKey", "in": "query", "name": "app"},
    "bearer": {"type": "http", "scheme": "Bearer"},
    "oauth": {"type": "oauth2", "flows": {}},
}


@pytest.mark.parametrize(
    ("security", "query", "headers", "status"),
    [
        (None, "", {}, 401),
        (None, "", {"authorization": "bearer x"}, None),
        (None, "", {"Authorization": "Basic x"}, 401),
        (None, "", {"Authorization": "Bearer "}, 401),
        ([], "", {}, None),
        ([{"bearer": []}, {}], "", {}, None),
        ([{"key": [], "app": []}], "app=1", {"x-key": "1"}, None),
        ([{"key": [], "app": []}], "app=", {"x-key": "1"}, 401),
        ([{"key": []}, {"app": []}], "app=1", {}, None),
        ([{"oauth": ["read"]}], "", {}, None),
        ([{"oauth": [], "key": []}], "", {}, 401),
    ],
)
def test_security(gateway, security, query, headers, status):
    api = gateway(
        {"/": {"get": {"security": security}}},
        security=[{"bearer": []}],
        components={"securitySchemes": SCHEMES},
    )
    assert api.outcome(f"GET /?{query}", headers).http_status == status


@pytest.mark.parametrize(
    ("location", "schema", "good", "bad"),
    [
        ("header", INTEGER, ["1\n2"], ["1\nx", "1,2"]),
        ("cookie", {"const": 'a,"'}, [r'v="a\054\""', 'v=a,"'], ['v="a,"', r'v=a\054"']),
        ("query", record(v=STRING, n=INTEGER), ["v=a&n=1"], ["v=a&n=x"]),
        ("path", {"oneOf": [{"const": "a,b"}, array(INTEGER)]}, ["a,b", "1,2"], ["a,c"]),
    ],
)
def test_text_that_could_be_read_in_two_ways(sending, location, schema, good, bad):
    assert [text for text in good + bad if sending(location, text, schema)] == bad
