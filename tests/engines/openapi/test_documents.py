import gzip
import json
import socket

import pytest

from tests.engines.openapi.support import JSON, Gateway, document, open_engine, record, ref, taking
from wafsim.engines.openapi.engine import OpenApiSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError

HEAD = "openapi: 3.0.3\ninfo: {title: t, version: 1}\n"
BODY = (
    HEAD
    + "paths:\n  /:\n    post:\n      requestBody:\n        content:\n          application/json:\n"
)


def with_schema(text):
    """The schema is on line 9."""
    return f"{BODY}            schema: {text}\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(*paths):
    with pytest.raises(WafsimError) as caught:
        open_engine(*paths)
    return caught.value


def test_yaml_is_read_as_version_1_2(tmp_path):
    words = ["on", "no", "y", "2024-01-31", "12:30", "1_000", "="]
    text = with_schema(
        f"{{properties: {{200: {{enum: [{', '.join(words)}, 010, 1e2, !!str 5]}}}}}}"
    )
    api = Gateway(write(tmp_path / "a.yaml", text + "      responses: {200: {description: ok}}\n"))
    for value in [*words, 10, 100, "5"]:
        assert api.cause_of_json({"200": value}) is None
    for value in (True, False, 750, 1000, 8, 5):
        assert api.cause_of_json({"200": value}).startswith("body#/200 is none of")


def test_aliases_and_merges(tmp_path):
    schema = "{properties: {a: &a {type: integer, maximum: 5}, b: {maximum: 9, <<: *a}, c: *a}}"
    api = Gateway(write(tmp_path / "a.yaml", with_schema(schema)))
    assert api.cause_of_json({"b": 9, "c": 5}) is None
    assert api.cause_of_json({"b": "9"}) == "body#/b is not of type integer"
    assert api.cause_of_json({"c": 9}) == "body#/c is greater than 5"


_YAML = with_schema("{type: integer, description: thé}")
_JSON = json.dumps(
    document({"/": {"post": taking({"type": "integer", "title": "🍵"})}}), indent="\t"
)


@pytest.mark.parametrize(
    "content",
    [
        _YAML.replace("\n", "\r\n"),
        "\ufeff" + _YAML,
        _YAML.encode("utf-16"),
        gzip.compress(_YAML.encode()),
        f"%YAML 1.2\n---\n{_YAML}...\n---\n",
        _YAML.replace("thé", "th\x85\x92e"),
        '{"openapi": "3.0.3", paths: {/: {post: {requestBody: {content: {"*/*": '
        "{schema: {type: integer}}}}}}}}",
        _JSON,
        "\ufeff\n" + _JSON.replace("\n", "\r\n"),
        gzip.compress(_JSON.encode()),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it(tmp_path, content):
    api = Gateway(write(tmp_path / "api", content))
    assert api.cause_of_json(1) is None
    assert api.cause_of_json("1") == "body# is not of type integer"


_BOMB = "".join(f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))
_TOWER = "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 0, "it is empty"),
        ("SecRuleEngine On", 0, "no 'openapi' key"),
        ("info: {}\nswagger: '2.0'", 2, "Swagger 2"),
        ("openapi: 3.2.0", 1, "reads OpenAPI 3.0 and 3.1"),
        (HEAD + "paths:\n\t/: {}", 4, "this line has a tab"),
        (HEAD + "x: \x01", 3, "control character"),
        (HEAD.encode() + b"x: \xe9", 3, "not UTF-8"),
        (b"PK\x03\x04\0", 0, "binary data"),
        (gzip.compress(HEAD.encode())[:-9], 0, "cut off"),
        (HEAD + "---\n" + HEAD, 4, "second YAML document"),
        (HEAD + "x-0: &a0 [1]\n" + _BOMB, 9, "aliases stand for over"),
        (HEAD + "x-0: &a0 [1]\n" + _TOWER, 130, "nested more than"),
        (HEAD + "x: &a [*a]", 3, "a cycle needs $ref"),
        (HEAD + "x: " + "[" * 100_000, 3, "nest"),
        (HEAD + "paths:\n  {id}: 1", 4, "a key must be text"),
        ('{"openapi": "3.1.0",\n"x": ' + "[" * 100_000, 2, "nested more than"),
        ('{"openapi": "3.1.0",\n"paths": {\n', 3, "not valid JSON"),
        ('{"openapi": "3.1.0",\n"x": ["{", "\\":"],\n"paths": {"/": {\n"get": 5}}}', 4, "mapping"),
        (HEAD + "paths: [a]", 3, "'paths' must be a mapping"),
        (HEAD + "paths:\n  pets: {}", 4, "must start with /"),
        (HEAD + "paths:\n  /:\n    get:\n      parameters:\n      - name: a", 7, "'in' is missing"),
        (HEAD + "paths:\n  /:\n    get:\n      parameters: [{name: a, in: body}]", 6, "'in' must"),
        (HEAD + "security: [{key: []}]\npaths: {/: {get: {}}}", 3, "scheme 'key' is not under"),
        (with_schema("{type: text}"), 9, "'type' must be"),
        (with_schema("string"), 9, "must be a mapping"),
        (with_schema("{$ref: '#/components/schemas/Gone'}"), 9, "leads to nothing"),
        (with_schema("\n              $ref: #/components"), 10, "needs quotes"),
        (with_schema("{$ref: '#/x-a'}\nx-a: {$ref: '#/x-b'}\nx-b: {$ref: '#/x-a'}"), 10, "itself"),
        (with_schema("{$ref: gone.yaml}"), 9, "names no file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_document_gets_one_message_with_its_line(tmp_path, content, line, cause):
    path = write(tmp_path / "api.yaml", content)
    error = refusal(path)
    assert cause in error.cause
    assert (error.position.file, error.position.number) == (str(path), line)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{properties: {a: {required: true}}}", "'required' is not a list of names"),
        ("{minLength: '3'}", "'minLength' is not a whole number"),
        ("{pattern: '('}", "cannot compile the pattern (, so it is NOT CHECKED"),
        ("{type: integer, type: string}", "this key replaces an earlier one"),
        ("{$ref: '#/info', nullable: true}", "ignores 'nullable' beside $ref"),
        ("{items: [{type: integer}]}", "a list under 'items'"),
    ],
)
def test_a_flaw_that_can_be_lived_with_is_a_warning(tmp_path, schema, cause):
    path = write(tmp_path / "api.yaml", with_schema(schema))
    api = Gateway(path)
    (warning,) = api.engine.loaded.warnings
    assert warning.startswith(f"{path}:9: ")
    assert cause in warning
    assert api.cause_of_json("a") is None


def test_what_openapi_has_no_meaning_for_is_a_warning(gateway):
    operation = {"responses": {"ok": {}}, "requestbody": {}}
    api = gateway({"/": {"get": operation, "POST": {}}}, jsonSchemaDialect="urn:own")
    assert [each.partition(": ")[2] for each in api.engine.loaded.warnings] == [
        "this dialect is taken for JSON Schema 2020-12.",
        "OpenAPI has no 'POST' here, so it is ignored.",
        "OpenAPI has no 'requestbody' here, so it is ignored.",
        "this is no status like 200, 4XX or default, so it is ignored.",
    ]


def test_a_remote_reference_is_never_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/pet.json"
        error = refusal(write(tmp_path / "api.yaml", with_schema(f"{{$ref: '{url}'}}")))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "is remote" in error.cause
    assert error.position.number == 9


@pytest.mark.parametrize("address", ["../secret.yaml", "%2e%2e/secret.yaml", "link.yaml", "{}"])
def test_a_reference_stays_under_the_documents_directory(tmp_path, address):
    secret = write(tmp_path / "secret.yaml", "type: string")
    path = write(tmp_path / "api/api.yaml", with_schema(f"{{$ref: '{address.format(secret)}'}}"))
    (tmp_path / "api/link.yaml").symlink_to(secret)
    assert "leaves the document's directory" in refusal(path).cause


def _split_document(folder):
    write(folder / "paths/root.yaml", {"post": taking({"$ref": "../types/my%20tree.json#/Tree"})})
    tree = record(size={"$ref": "../api.yaml.gz#/x-size"}, left={"$ref": "#/Tree"})
    write(folder / "types/my tree.json", {"Tree": tree})
    text = HEAD + "paths: {/: {$ref: paths/root.yaml}}\nx-size: {type: integer}"
    return write(folder / "api.yaml.gz", gzip.compress(text.encode()))


def test_the_spec_and_the_snapshot_need_no_other_file(tmp_path):
    entry = _split_document(tmp_path / "first")
    spec = OpenApiSpec.from_options(EngineOptions((str(entry),)))
    assert len(spec.files) == 3
    (tmp_path / "first").rename(tmp_path / "gone")
    snapshot = spec.open().loaded.snapshot
    paths = [write(tmp_path / "second" / name, content) for name, content in snapshot.items()]
    outcome = Gateway(paths[0]).outcome("POST /", JSON, '{"left": {"left": {"size": "x"}}}')
    assert [hit.variable.decode() for hit in outcome.matches[0].hits] == [
        "body#/left/left/size",
        f"{paths[0]}:4#/x-size/type",
    ]


def test_a_directory_gives_its_documents_and_not_their_parts(tmp_path):
    _split_document(tmp_path / "one")
    write(tmp_path / "two.json", document({"/two": {"get": {}}}))
    write(tmp_path / "config.yaml", "not: [even valid")
    api = Gateway(tmp_path)
    assert api.engine.loaded.engine.dialect == "3.0 and 3.1"
    assert api.cause("GET /two") is None
    assert api.cause_of_json({"size": "x"}) == "body#/size is not of type integer"
    assert "holds no OpenAPI document" in refusal(tmp_path / "one/types").cause
    assert "no such rule file" in refusal(tmp_path / "three").cause


def test_documents_with_the_same_path_are_told_apart_by_host(tmp_path):
    paths = [
        write(
            tmp_path / f"{kind}.json",
            document(
                {"/": {"post": taking({"type": kind}) | {"operationId": "add"}}},
                servers=[{"url": f"https://{kind}.example"}],
            ),
        )
        for kind in ("string", "integer")
    ]
    api = Gateway(*paths)
    assert api.engine.loaded.warnings == ()
    assert api.outcome("POST /", JSON | {"Host": "other"}, "1").blocking_rule == "add:body"
    assert (
        api.outcome("POST /", JSON | {"Host": "Integer.example:80"}, '""').blocking_rule
        == "add~2:body"
    )


def test_anchors_and_ids(posting):
    pet = record(tag={"$ref": "#/$defs/tag"}, age={"$ref": "age"}, name={"$ref": "#name"})
    pet |= {
        "$id": "urn:shop:pet",
        "$defs": {"tag": {"const": 1}, "n": {"$anchor": "name", "const": 2}},
    }
    api = posting({"$ref": "urn:shop:pet"}, schemas={"Pet": pet, "Age": {"$id": "age", "const": 3}})
    assert api.cause_of_json({"tag": 1, "name": 2, "age": 3}) is None
    assert [api.cause_of_json({key: 0}) for key in ("tag", "name", "age")] == [
        "body#/tag is not 1",
        "body#/name is not 2",
        "body#/age is not 3",
    ]


@pytest.mark.parametrize("link", [ref, lambda name: {"allOf": [ref(name)]}])
def test_schemas_may_stand_for_each_other_only_so_often(posting, link):
    schemas = {f"S{n}": link(f"S{n + 1}") for n in range(70)} | {"S70": {"type": "string"}}
    assert posting(ref("S10"), schemas=schemas).cause_of_json(1) == "body# is not of type string"
    with pytest.raises(WafsimError, match="more than 64"):
        posting(ref("S0"), schemas=schemas)


def test_a_long_chain_of_references(posting):
    schemas = {f"S{n}": record(next=ref(f"S{(n + 1) % 1000}")) for n in range(1000)}
    api = posting(ref("S0"), schemas=schemas)
    assert api.cause_of_json({"next": {"next": 1}}) == "body#/next/next is not of type object"


def test_documents_in_a_directory_may_share_its_files(tmp_path):
    write(tmp_path / "common/word.yaml", "type: string")
    write(tmp_path / "shop/api.yaml", with_schema("{$ref: ../common/word.yaml}"))
    api = Gateway(tmp_path)
    assert api.cause_of_json(1) == "body# is not of type string"
    assert set(api.engine.loaded.snapshot) == {"common/word.yaml", "shop/api.yaml"}


def test_a_pasted_schema_finds_its_own_definitions(posting):
    def pasted(kind):
        definitions = {"A": {"$ref": "#/$defs/B"}, "B": {"type": kind}}
        return {"items": {"$ref": "#/$defs/A"}, "$defs": definitions}

    api = posting(record(a=pasted("string"), b=pasted("integer")))
    assert api.cause_of_json({"a": [""], "b": [1, ""]}) == "body#/b/1 is not of type integer"
