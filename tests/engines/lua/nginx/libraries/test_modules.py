import hashlib

import pytest

from tests.engines.lua.nginx.codecs.inputs import for_each, for_odd_values, random_texts
from tests.engines.lua.support import get, run_script


def test_lrucache_under_random_use(twins):
    steps = """
    local cache = require("resty.lrucache").new(3)
    for action, key in text:gmatch "(.)(.)" do
        if action == "s" then cache:set(key, key .. cache:count(), nil, #text) end
        if action == "e" then cache:set(key, false, -1) end
        if action == "n" then cache:set(key, nil) end
        if action == "g" then show(cache:get(key)) end
        if action == "d" then show(cache:delete(key)) end
        if action == "f" then cache:flush_all() end
    end
    show(cache:get_keys(), cache:get_keys(2, { 1, 2, 3, 4 }), cache:count(), cache:capacity())
    """
    actions = [action + key for action in "sssenggd" for key in "abcde"]
    twins.agree(for_each(random_texts([*actions, "f."], 300, 30), steps))
    twins.agree("show(require('resty.lrucache').new(0))")


def test_lrucache_is_on_the_clock_of_the_recording_and_outlives_no_rehearsal(tmp_path):
    code = """
    package.loaded.cache = package.loaded.cache or require("resty.lrucache").new(9)
    if package.loaded.cache:get "seen" then return ngx.exit(429) end
    package.loaded.cache:set("seen", true, 10)
    """
    ran = run_script(tmp_path, code, *(get("/", time=1e9 + n) for n in (0, 9, 11)), timed=True)
    assert [outcome.http_status for outcome in ran.outcomes] == [None, 429, None]


@pytest.mark.parametrize("name", ["nkeys", "isempty", "isarray", "clone"])
def test_table_extensions(twins, name):
    tables = "{}, { 1, 2 }, { a = 1, 2 }, { [0] = 1 }, { [-1] = 1 }, { [1.5] = 1 }, { [9] = {} }"
    twins.agree(f"for _, t in ipairs {{ {tables} }} do show(require 'table.{name}'(t)) end")
    twins.agree(for_odd_values(f"attempt(require 'table.{name}', value)"))


def test_bit(twins):
    twins.agree("""
    local names = {}
    for name in pairs(require "bit") do names[#names + 1] = name end
    table.sort(names)
    for _, name in ipairs(names) do
        show(name, bit[name](0xdeadbeef, 5), bit[name](-2 ^ 33 - 7, 33))
    end
    """)


def test_the_md5_module(twins):
    twins.agree("show(require('md5').sum 'a', require('md5').sumhexa(12))")


def test_resty_core_loads(twins):
    twins.agree("""
    show(require("resty.core").version, type(require "resty.core.regex"))
    show(require("resty.core.base").new_tab(1, 1))""")


@pytest.mark.parametrize("name", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_digests(twins, name):
    answer = twins.ours(f"""
    local digest = require("resty.{name}"):new()
    assert(digest:update "dropped" and digest:reset())
    assert(digest:update "a\\0" and digest:update "b")
    ngx.print(require("resty.string").to_hex(digest:final()))""")
    assert answer.body.decode() == hashlib.new(name, b"a\0b").hexdigest()


def test_atoi_and_random_bytes(twins):
    answer = twins.ours("""
    local atoi, bytes = require("resty.string").atoi, require("resty.random").bytes
    math.randomseed(1) local first = bytes(16) math.randomseed(1)
    show(atoi "042", atoi "", atoi "-1", atoi "1x",
        #first, first == bytes(16), first == bytes(16))""")
    assert answer.body == b"42 -1 -1 -1 16 true false\n"


def test_lock(twins):
    answer = twins.ours("""
    local one, other = require("resty.lock"):new "locks", require("resty.lock"):new "locks"
    show(one:lock "k") show(one:lock "j") show(other:lock "k") show(one:expire(5))
    show(one:unlock()) show(one:unlock()) show(other:lock "k")""")
    expected = ["0", 'nil "locked"', 'nil "timeout"', "true", "1", 'nil "unlocked"', "0"]
    assert answer.body.decode().splitlines() == expected


@pytest.mark.parametrize(
    "call", ["resty.redis.new", "socket.http.request", "lfs.dir", "ngx.pipe.spawn"]
)
def test_a_module_out_of_reach_loads_and_fails_by_name(tmp_path, call):
    module, _, name = call.rpartition(".")
    code = f'local module = require "{module}" if ngx.var.uri == "/use" then module.{name}() end'
    idle, used = run_script(tmp_path, code, "/", "/use").outcomes
    assert idle.failure is None
    assert f"{call} is not available in wafsim" in used.failure
