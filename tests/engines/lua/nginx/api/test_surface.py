"""The `ngx` table as a whole, and what lasts from one request to the next."""

import re
from pathlib import Path

import pytest

from tests.engines.lua.nginx.api.support import agree
from tests.engines.lua.nginx.twins import twins_in
from wafsim.engines.lua.nginx.server import ServerSettings

_WALK = """
    local function walk(prefix, members)
        for name, value in pairs(members) do
            if type(value) == "function" then ngx.say(prefix, name) end
            if type(value) == "table" and name ~= "shared" and name ~= "__index" then
                walk(prefix .. name .. ".", value)
            end
        end
    end
    walk("ngx.", ngx) walk("d:", getmetatable(ngx.shared.d).__index)
"""
_INIT = """
    from_init = { ngx.get_phase(), ngx.shared.d:set("k", 1), ngx.now() > 0, ngx.worker.pids() }
    for name, call in pairs {
        var = function() return ngx.var.uri end, ctx = function() return ngx.ctx end,
        status = function() return ngx.status end, header = function() ngx.header.a = 1 end,
        exit = function() ngx.exit(0) end, sleep = function() ngx.sleep(0) end,
        log = function() ngx.log(ngx.INFO) end,
        wrap = coroutine.wrap(function() coroutine.yield() end),
        say = ngx.say, headers = ngx.req.get_headers, read_body = ngx.req.read_body,
    } do from_init[name] = pcall(call) end
"""


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    (folder / "init.lua").write_text(_INIT)
    http = f"lua_shared_dict d 1m; init_by_lua_file {folder}/init.lua;"
    with twins_in(folder, http, ServerSettings((("d", 2**20),))) as both:
        assert both.server.initialize(folder / "init.lua", 1.0) is None
        yield both


def test_each_function_of_nginx_is_compared_or_missing_by_name(twins):
    names = twins.real(_WALK).body.decode().split()
    assert len(names) > 100
    assert set(twins.ours(_WALK).body.decode().split()) == set(names)
    sources = (path.read_text() for path in Path(__file__).parent.parent.rglob("test_*.py"))
    compared = "".join(source for source in sources if "twins" in source)

    def is_missing(name):
        error = twins.ours(f"{name}()").error or b""
        return f"{name} is not available in wafsim".encode() in error

    def is_compared(name):
        member = re.split("[.:]", name)[-1]
        # A name with an underscore is no common word, and may stand in a list.
        alone = rf"\b{member}\b" if "_" in member else f'"{member}"'
        return re.search(rf"{re.escape(name)}\b|{alone}", compared)

    assert [name for name in names if not is_missing(name) and not is_compared(name)] == []


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("require('ngx.ssl').server_name()", "ngx.ssl.server_name"),
        ("ndk.set_var.set_md5('a')", "ndk.set_var.set_md5"),
        ("require('thread.exdata')()", "thread.exdata"),
        ("ngx.req.socket(true)", "ngx.req.socket(true)"),
    ],
)
def test_what_is_missing_is_named_even_under_pcall(alone, code, name):
    assert alone.run(f"pcall(function() {code} end)").error is None
    assert alone.access.warnings.take()[0].startswith(f"{name} is not available")


def test_constants_and_facts(twins):
    code = """
        local constants = {}
        for name, value in pairs(ngx) do
            if type(value) == "number" then constants[name] = value end
        end
        show(constants, type(ngx.null), tostring(ngx.null), ngx.no_such_field, require "ngx" == ngx)
        show(ngx.get_phase(), ngx.config.subsystem, type(ngx.config.debug))
        show(ngx.config.nginx_version, ngx.config.ngx_lua_version)
        show(ngx.config.prefix():sub(-1), ngx.config.nginx_configure():sub(1, 3))
        show(ngx.worker.count(), ngx.worker.id(), ngx.worker.exiting(), ngx.worker.pid() > 0)
        show(type(ngx.worker.pids()), ngx.on_abort(function() end))
        try(function() return ngx.arg[1] end)
    """
    agree(twins, code)


def test_what_an_init_script_can_do(twins):
    assert b'"var"=false' in agree(twins, "show(from_init, ngx.shared.d:get 'k')")


def test_an_error_in_an_init_script_has_its_line(alone):
    assert alone.initialize("\nlocal uri = ngx.var.uri").endswith(b".lua:2: no request found")


def test_globals_last_and_ctx_does_not(twins):
    code = """
        count, ngx.own = (count or 0) + 1, (ngx.own or 0) + 1
        show(count, ngx.own, ngx.ctx)
        ngx.ctx.a = 1 show(ngx.ctx) ngx.ctx = { b = 2 } show(ngx.ctx)
    """
    assert agree(twins, code).startswith(b"1 1 {}")
    assert agree(twins, code).startswith(b"2 2 {}")


def test_table_extensions(twins):
    code = """
        for name in ("nkeys isempty isarray clone"):gmatch "%S+" do
            local call = require("table." .. name)
            show(name, table[name] == call)
            for _, value in ipairs {
                {}, { 1, nil, 3 }, { a = { 1 } }, { [1.5] = 1 }, { [0] = 1 }, { [-1] = 1 },
                { [100] = 1 }, "x",
            } do try(call, value) end
        end
    """
    agree(twins, code)


@pytest.mark.parametrize(
    "use",
    [
        "ngx.var.args = odd",
        "ngx.req.set_header('A', { odd })",
        "ngx.req.set_header(odd, 'a')",
        "ngx.header.a = { odd }",
        "ngx.shared.d:set(odd, 1)",
    ],
)
def test_only_a_string_passes_for_a_string(alone, use):
    odd = "local odd = setmetatable({}, { __tostring = function() return newproxy(true) end }) "
    assert alone.run(odd + use).error.endswith(b"'__tostring' must return a string")


def test_the_memory_of_a_failed_request_is_free_afterwards(alone):
    alone.run("ngx.ctx.a = ('a'):rep(2^24) local b = ('b'):rep(2^24) error 'x'")
    lua = alone.server.vm.host[b"pristine"]
    for _ in range(8):
        lua[b"collectgarbage"]()
    assert lua[b"collectgarbage"](b"count") < 2**13


def test_pack_and_unpack_as_in_official_builds(alone):
    assert alone.value("{ table.pack(1, nil).n, table.unpack { 3, 4 } }") == "234"
