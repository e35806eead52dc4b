from random import Random

import pytest

from tests.engines.lua.nginx.api.support import agree, chunked, literal, post
from tests.engines.lua.nginx.twins import GET, twins_in
from wafsim.engines.lua.nginx.server import ServerSettings

SEEN = """
    local function seen()
        show(ngx.req.get_body_data(), ngx.req.get_body_file() ~= nil, ngx.var.request_body)
        show(ngx.var.request_body_file ~= nil, ngx.var.http_content_length)
        try(ngx.req.get_post_args)
    end
"""
BODIES = [GET, post(b""), post(b"a=1&a=%32&b&\0=+"), chunked(b"a=1"), chunked(b"")]


@pytest.fixture(scope="module")
def small_buffer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buffer")
    with twins_in(folder, settings=ServerSettings(body_buffer=8192), body_buffer="8k") as both:
        yield both


@pytest.mark.parametrize("exchange", BODIES)
@pytest.mark.parametrize(
    "steps",
    [
        "seen() ngx.req.read_body() seen() ngx.req.read_body() ngx.req.discard_body() seen()",
        "ngx.req.discard_body() seen() ngx.req.read_body() seen()",
        'try(ngx.req.set_body_data, "x") ngx.req.read_body() ngx.req.set_body_data("n=12") seen()',
        'ngx.req.read_body() ngx.req.set_body_data("") seen() ngx.req.set_body_data(5) seen()',
        """try(ngx.req.init_body) try(ngx.req.append_body, "x") try(ngx.req.finish_body)
        ngx.req.read_body() ngx.req.init_body() ngx.req.append_body("x=") ngx.req.append_body(1)
        ngx.req.finish_body() seen()""",
        """ngx.req.read_body() ngx.req.init_body(4) ngx.req.append_body("abcd")
        ngx.req.finish_body() seen()
        ngx.req.init_body(4) ngx.req.append_body("abcde") ngx.req.finish_body() seen()
        show(io.open(ngx.req.get_body_file()):read "*a")""",
    ],
)
def test_reading_and_replacing(twins, steps, exchange):
    agree(twins, SEEN + steps, exchange)


def test_wrong_arguments(twins):
    code = """
        try(ngx.req.read_body, 1) try(ngx.req.discard_body, 1) try(ngx.req.finish_body, 1)
        try(ngx.req.get_body_data, 1) try(ngx.req.get_body_file, 1)
        ngx.req.read_body()
        try(ngx.req.get_post_args, nil) try(ngx.req.get_post_args, "x")
        try(ngx.req.get_post_args, 1, 2)
        try(ngx.req.set_body_data) try(ngx.req.set_body_data, {}) try(ngx.req.append_body)
        try(ngx.req.init_body, -1) try(ngx.req.init_body, "x") try(ngx.req.init_body, 1, 2)
    """
    agree(twins, code, post(b"a"))


def test_random_forms(twins):
    random = Random(5)
    code = """
        ngx.req.read_body() show(ngx.req.get_post_args())
        for _, limit in ipairs { -1, 0, 1, "2", 3.5 } do show(ngx.req.get_post_args(limit)) end
    """
    pieces = [b"a", b"b", b"=", b"=", b"&", b"&", b"+", b"%41", b"%4", b"%", b"\0", b"\n", b" "]
    bodies = [b"".join(random.choices(pieces, k=random.randrange(12))) for _ in range(100)]
    for body in (*bodies, b"a&" * 99, b"a&" * 100, b"a&" * 100 + b"b", b"&" * 100 + b"b"):
        agree(twins, code, post(body))


@pytest.mark.parametrize(
    "exchange",
    [post(b"a" * 10_239), post(b"a" * 11_300), chunked(b"a" * 8000), chunked(b"a" * 9300)],
)
def test_a_large_body_goes_to_a_file(small_buffer, exchange):
    agree(small_buffer, SEEN + "ngx.req.read_body() seen()", exchange)


def test_reading_the_file(small_buffer):
    code = """
        ngx.req.read_body()
        local name = ngx.req.get_body_file()
        local file = assert(io.open(name, "rb"))
        show(io.type(file), file:read(), file:read "*L", file:read "*n", file:read(3, 0, "*l"))
        show(file:seek(), file:seek "end", file:read(0), file:read(1), file:read "*a", file:read())
        show(file:seek("set", 2), #file:read "*all", file:seek("cur", -2), file:read(10))
        show(file:seek("set", -1))
        file:seek "set"
        for line in file:lines() do show(#line) end
        for line in io.lines(name) do show(#line) end
        show(io.close(file), io.type(file)) try(file.read, file)
    """
    agree(small_buffer, code, post(b"one\r\ntwo\n 12.5 rest of it\n\n" + b"x" * 20_000))


def test_a_body_that_production_would_not_see_is_noted(alone):
    code = "ngx.req.read_body() ngx.print(#ngx.req.get_body_data())"
    assert alone.run(code, post(b"a" * 10_239)).body == b"10239"
    assert not alone.access.notes.take()
    assert alone.run(code, post(b"a" * 30_000)).body == b"30000"
    assert "--lua-body-buffer" in alone.access.notes.take()[0]


@pytest.mark.parametrize(
    ("code", "exchange", "is_warned"),
    [
        ("ngx.req.get_body_data()", post(b"a"), True),
        ("local _ = ngx.var.request_body", post(b"a"), True),
        ("ngx.req.get_body_data()", GET, False),
        ("if not ngx.req.get_body_data() then ngx.req.read_body() end", post(b"a"), False),
    ],
)
def test_a_script_that_counts_on_lua_need_request_body(alone, code, exchange, is_warned):
    alone.run(code, exchange)
    assert ("lua_need_request_body" in "".join(alone.access.warnings.take())) == is_warned


@pytest.mark.parametrize("exchange", BODIES)
@pytest.mark.parametrize("before", ["", "ngx.req.read_body()", "ngx.req.socket()"])
def test_opening_the_socket(twins, before, exchange):
    code = "local socket, cause = ngx.req.socket() show(type(socket), cause) seen()"
    agree(twins, SEEN + before + code, exchange)


def test_wrong_arguments_to_the_socket(twins):
    code = """
        try(ngx.req.socket, false, 1)
        local s = ngx.req.socket()
        for _, pattern in ipairs { "x", "*x", -1, {}, 0, "2" } do try(s.receive, s, pattern) end
        try(s.receive) try(s.receive, 1) try(s.receive, s, nil)
        try(s.receiveany, s) try(s.receiveany, s, 0) try(s.receiveany, s, "x")
        try(s.receiveuntil, s) try(s.receiveuntil, s, "") try(s.receiveuntil, s, {})
        try(s.receiveuntil, s, "a", 1) try(s.receiveuntil, s, "a", { inclusive = 1 })
        try(s.settimeout, s, 10) try(s.settimeout, s) try(s.settimeout, s, -1)
        try(s.settimeouts, s, 1, 1, 1) try(s.settimeouts, s, 1) show(s.send, s.close)
    """
    agree(twins, code, post(b"abcdef"))


def random_reads(random):
    """nginx holds back a half-matched boundary, so a reader is used until its part ends."""
    boundary = literal(random.choice([b"--", b"-b", b"\r\n-", b"aab"]))
    options = random.choice(["", ", { inclusive = true }"])
    size = random.choice(["", "", 1, 3, 50])
    return random.choice(
        [
            f"show(s:receive({random.randrange(6)}))",
            "show(s:receive())",
            'show(s:receive "*l")',
            f"show(s:receiveany({random.randrange(1, 6)}))",
            f"read_part(s:receiveuntil({boundary}{options}), {size or 'nil'})",
            f"show(s:receiveuntil({boundary}{options})())",
        ]
    )


def test_random_reads_from_the_socket(twins):
    random = Random(6)
    start = """
        local s = ngx.req.socket()
        local function read_part(read, size)
            if not size then return show(read()) end
            local pieces = {}
            repeat
                local piece, cause, partial = read(size)
                pieces[#pieces + 1] = piece or partial
                if not piece then show(table.concat(pieces), cause) end
            until not piece
        end
    """
    for _ in range(200):
        body = bytes(random.choices(b"aab--\r\n", k=random.randrange(1, 40)))
        reads = " ".join(random_reads(random) for _ in range(4))
        agree(twins, f'{start} {reads} show(s:receive "*a") show(s:receive(1))', post(body))


def test_a_body_read_through_the_socket_can_be_put_back(twins):
    code = """
        local socket = ngx.req.socket()
        ngx.req.init_body(128 * 1024)
        repeat
            local piece, _, partial = socket:receive(4096)
            ngx.req.append_body(piece or partial)
        until not piece
        ngx.req.finish_body() seen()
    """
    agree(twins, SEEN + code, post(b"a=" + b"x" * 30_000))
