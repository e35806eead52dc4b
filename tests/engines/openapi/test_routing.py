import pytest

from tests.engines.openapi.support import INTEGER


def named(name, *variables, method="get"):
    parameters = [{"name": v, "in": "path", "schema": {"const": want}} for v, want in variables]
    return {method: {"operationId": name, "parameters": parameters}}


def reached(api, line):
    result = api.result(line)
    (route,) = (name for name in result.totals.figures if name.startswith("requests:"))
    return result.outcomes[0].http_status or route.split(":")[1]


PATHS = {
    "/{kind}/me": named("anyMe"),
    "/users/{id}": named("user") | named("remove", method="delete"),
    "/users/me": named("me"),
    "/users/{id}.json": named("asJson", ("id", "a.b")),
    "/users/{id}/posts/": named("posts", ("id", "a/b é+")),
    "/files/{name}-{size}.{kind}": named("file", ("name", "x-y"), ("size", "1.5"), ("kind", "z")),
    "/thé vert": named("tea"),
    "/": named("root"),
    "/odd/{name=a/*}": named("odd"),
    "/aws/{proxy+}": named("proxy", ("proxy", "a/b c")),
    "/aws/own/{id}": named("own"),
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("GET /users/me", "me"),
        ("GET /users/%6De?x=/1#f", "me"),
        ("GET http://any.example:81/users/me", "me"),
        ("GET http://any.example?x", "root"),
        ("GET /users/7", "user"),
        ("GET /teams/me", "anyMe"),
        ("DELETE /users/me", "remove"),
        ("GET /users/a.b.json", "asJson"),
        ("GET /users/.json", "user"),
        ("GET /users/a%2Fb%20%C3%A9+/posts/", "posts"),
        ("GET /files/x-y-1.5.z", "file"),
        ("GET /th%C3%A9%20vert", "tea"),
        ("GET /odd/{name=a/*}", "odd"),
        ("GET /aws/a/b%20c", "proxy"),
        ("GET /aws/own/1", "own"),
        ("GET /aws/own/1/2", 400),
        ("GET /aws/", 404),
        ("GET /files/x-.z", 404),
        ("GET /users/", 404),
        ("GET /users/me/", 404),
        ("GET /Users/7", 404),
        ("GET //users/7", 404),
        ("OPTIONS *", 404),
        ("POST /users/7", 405),
        ("HEAD /users/7", 405),
        ("OPTIONS /users/7", 405),
        ("get /users/7", 405),
    ],
)
def test_routes(gateway, line, expected):
    assert reached(gateway(PATHS), line) == expected


@pytest.mark.parametrize(
    ("url", "variables", "fitting", "others"),
    [
        ("https://api.example/v1/", {}, ["/v1/a"], ["/a", "/v1a"]),
        ("/v1", {}, ["/v1/a"], ["/a"]),
        ("v1.0", {}, ["/v1.0/a"], ["/a"]),
        ("{{baseUrl}}/v1?key=1 ", {}, ["/v1/a"], ["/a"]),
        ("./v1", {}, ["/v1/a"], ["/a"]),
        ("api.example:8080/v1", {}, ["/v1/a"], ["/a"]),
        ("{s}://h/{v}", {"v": {"default": "v1", "enum": ["v1", 2]}}, ["/v1/a", "/2/a"], ["/3/a"]),
        ("//h/t-{tenant}", {"tenant": {"default": "x"}}, ["/t-x/a", "/t-y/a"], ["/y/a"]),
        ("https://h{base}", {"base": {"default": "/api/v1"}}, ["/api/v1/a"], ["/a"]),
        ("{origin}/v1", {"origin": {"default": "https://h/api"}}, ["/api/v1/a"], ["/v1/a"]),
        ("{origin}/v1", {}, ["/v1/a"], ["/x/v1/a"]),
    ],
)
def test_base_paths(gateway, url, variables, fitting, others):
    api = gateway({"/a": named("a")}, servers=[{"url": url, "variables": variables}])
    assert api.engine.loaded.warnings == ()
    assert [reached(api, f"GET {path}") for path in fitting] == ["a"] * len(fitting)
    assert [reached(api, f"GET {path}") for path in others] == [404] * len(others)


def test_the_nearest_servers_count(gateway):
    item = {"servers": [{"url": "/item"}], **named("get"), "put": {"servers": [{"url": "/own"}]}}
    api = gateway({"/a": item, "/": named("root")}, servers=[{"url": "/v1"}, {"url": "/v2"}])
    lines = ["GET /item/a", "PUT /own/a", "PUT /item/a", "GET /v1/a", "GET /v1", "GET /v2/"]
    assert [reached(api, line) for line in lines] == ["get", "PUT", 405, 404, "root", "root"]


def test_an_operation_replaces_a_parameter_of_its_path(gateway):
    shared = [{"name": name, "in": "query", "schema": INTEGER} for name in "ab"]
    api = gateway(
        {"/": {"parameters": shared, "get": {"parameters": [{"name": "a", "in": "query"}]}}}
    )
    assert api.cause("GET /?a=x&b=x") == "query.b# is not of type integer"


def test_an_operation_that_no_request_can_reach_is_a_warning(gateway):
    (warning,) = gateway({"/{a}": named("a"), "/{b}": named("b")}).engine.loaded.warnings
    assert "an earlier operation takes the same requests" in warning


def test_a_variable_may_span_segments_before_others(gateway):
    paths = {"/b/{ref}": named("branch"), "/b/{ref}/lock": named("lock")}
    spanning = {"name": "ref", "in": "path", "x-multi-segment": True, "schema": {"const": "x/y"}}
    for item in paths.values():
        item["get"]["parameters"] = [spanning]
    api = gateway(paths)
    lines = ["GET /b/x/y", "GET /b/x/y/lock", "GET /b/x/lock", "GET /b"]
    assert [reached(api, line) for line in lines] == ["branch", "lock", 400, 404]


@pytest.mark.parametrize(("base", "path"), [("/v1", "/v1"), ("/", "/")])
def test_an_empty_path_is_the_base_path(gateway, base, path):
    assert reached(gateway({"": named("root")}, servers=[{"url": base}]), f"GET {path}") == "root"
