import pickle
from random import Random

import pytest

from tests.engines.lua.nginx.api.support import Alone, agree
from tests.engines.lua.nginx.twins import twins_in
from wafsim.engines.lua.nginx.server import ServerSettings
from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import LuaOptions

SIZES = {"d": "1m", "tiny": "12k", "small": "100k", "large": "10m"}
FRESH = "local d = ngx.shared.d d:flush_all() d:flush_expired() "


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    http = "".join(f"lua_shared_dict {name} {size};" for name, size in SIZES.items())
    options = LuaOptions(shared=tuple(f"{name}={size}" for name, size in SIZES.items()))
    with twins_in(tmp_path_factory.mktemp("d"), http, ServerSettings.from_options(options)) as both:
        yield both


def random_call(random):
    key = random.choice(["'a'", "'b'", "'c'", "1"])
    value = random.choice(["'x'", "'12345678'", "''", "2.5", "true", "false", "nil"])
    rest = random.choice(["", ", 0", ", 100", ", 0, 7"])
    calls = [
        *(f"d:{name}({key}, {value}{rest})" for name in ("set", "safe_set", "add", "safe_add")),
        f"d:replace({key}, {value}{rest})",
        f"d:incr({key}, 2{random.choice(['', ', 5', ', 0, 100'])})",
        *(f"d:lpush({key}, {value})", f"d:rpush({key}, {value})"),
        *(f"d:lpop({key})", f"d:rpop({key})", f"d:llen({key})"),
        *(f"d:get({key})", f"d:get_stale({key})", f"d:delete({key})", f"d:expire({key}, 50)"),
        f"math.ceil((d:ttl({key}) or -10) / 10)",
        *("d:get_keys()", "d:get_keys(2)", "d:flush_expired(1)"),
    ]
    return "d:flush_all()" if random.random() < 0.04 else random.choice(calls)


@pytest.mark.parametrize("seed", range(5))
def test_random_calls(twins, seed):
    random = Random(seed)
    calls = (random_call(random) for _ in range(600))
    agree(twins, FRESH + "\n".join(f"show([[{call}]], {call})" for call in calls))


def test_wrong_arguments(twins):
    code = """
        local with_key = "get get_stale delete ttl lpop rpop llen"
        for name in (with_key .. " set add replace incr expire lpush rpush"):gmatch "%S+" do
            local function call(self, key)
                if with_key:find(name) then return d[name](self, key) end
                return d[name](self, key, 1)
            end
            show(name) try(call, d, nil) try(call, d, "") try(call, d, ("k"):rep(65536))
            try(call, "k", "k") try(call, {}, "k") try(call, d, true)
        end
        try(d.set, d, "k", {}) try(d.set, d, "k", ngx.null) try(d.set, d, "k", 1, -1)
        try(d.set, d, "k", 1, "1") try(d.set, d, "k", 1, 0, "1") try(d.expire, d, "k")
        try(d.incr, d, "n", "2", "3", "4") try(d.incr, d, "n") try(d.incr, d, "n", 1, {})
        try(d.incr, d, "n", 1, 0, {}) try(d.incr, d, "n", 1, 0, -1) try(d.incr, d, "n", 1, nil, 1)
        try(d.lpush, d, "l") try(d.lpop, d) try(d.get_keys) try(d.get_keys, d, "x")
        try(d.flush_expired, d, 1, 2) show(ngx.shared.undeclared)
    """
    agree(twins, FRESH + code)


def test_expiry(twins):
    code = """
        d:set("kept", 1) d:set("a", "x", 0.05, 3) d:incr("n", 1, 0, 0.05) d:rpush("l", 1)
        d:expire("l", 0.05) show(d:get "a")
        ngx.sleep(0.1)
        show(d:get "a") show(d:get_stale "a") show(d:ttl "a" < 0, d:llen "l", d:get_keys())
        show(d:incr("n", 1)) show(d:incr("n", 1, 10)) show(d:ttl "n", d:flush_expired())
    """
    agree(twins, FRESH + code)


@pytest.mark.parametrize("name", SIZES)
@pytest.mark.parametrize("value_bytes", [8, 100, 3000, 9000])
def test_capacity_and_eviction(twins, name, value_bytes):
    code = f"""
        local d, value, count = ngx.shared.{name}, ("v"):rep({value_bytes}), 0
        d:flush_all() d:flush_expired() show(d:capacity(), d:free_space())
        while d:safe_set("key" .. count, value) do count = count + 1 end
        show(count, d:free_space(), d:get "key0" ~= nil)
        show(d:set("key" .. count, value)) show(d:get_keys(3))
        show(d:set("huge", ("v"):rep(2^24))) show(#d:get_keys(0))
    """
    agree(twins, code)


def test_entries_expire_on_the_clock_of_the_recording(alone):
    hit = "ngx.shared.limits:incr(ngx.var.remote_addr, 1, 0, 60)"
    assert [alone.value(hit, after=seconds) for seconds in (0, 30, 59.999, 60)] == list("1231")
    assert "--lua-shared limits=SIZE" in alone.access.notes.take()[0]


def test_changes_carry_the_dictionaries_to_another_vm(tmp_path):
    init = "ngx.shared.d:set('from init', 1) ngx.shared.d:set('dropped', 1)"
    first, second, state = Alone(tmp_path), Alone(tmp_path), {}
    first.initialize(init)
    for step in (
        "d:set('s', '\\255', 60, 4) d:set('no', false) d:incr('n', 1.5, 0) d:delete 'dropped'",
        "for n = 1, 4 do d:rpush('l', n) end d:lpush('l', 'x') d:lpush('l', 'y')",
        "d:rpush('gone', 1)",
        "d:rpop 'l' d:lpop 'l' d:set('gone', 'a string now') ngx.shared.e:set('k', 2)",
    ):
        assert first.run("local d = ngx.shared.d " + step).error is None
        state |= pickle.loads(pickle.dumps(first.server.take_shared_changes()))
        state = {key: entry for key, entry in state.items() if entry is not None}
    assert first.server.take_shared_changes() == {}
    second.initialize(init)
    second.server.restore_shared(state)
    dump = """
        local d = ngx.shared.d
        for _, key in ipairs { "from init", "dropped", "s", "no", "n", "gone" } do
            ngx.print({ d:get(key) }, ":", (d:ttl(key)), " ")
        end
        ngx.print(ngx.shared.e:get "k", " ")
        for _ = 1, d:llen "l" do ngx.print((d:lpop "l")) end
    """
    expected = b"1:0 :nil \xff4:50 false:0 1.5:0 a string now:0 2 x123"
    assert second.run(dump, after=10).body == first.run(dump, after=10).body == expected


def test_a_push_changes_one_row_however_long_the_list(alone):
    alone.run("for n = 1, 1000 do ngx.shared.d:rpush('l', n) end")
    alone.server.take_shared_changes()
    alone.run("ngx.shared.d:rpush('l', 0)")
    assert len(alone.server.take_shared_changes()) == 1


def test_sizes_are_written_as_in_nginx():
    options = LuaOptions(shared=("a=12K", "b=2m", "c=65536"), body_buffer="16k")
    expected = ServerSettings((("a", 12288), ("b", 2**21), ("c", 65536)), 16384)
    assert ServerSettings.from_options(options) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shared": ("limits",)}, "NAME=SIZE"),
        ({"shared": ("=1m",)}, "NAME=SIZE"),
        ({"shared": ("a=1mb",)}, "--lua-shared a=1mb: give a size"),
        ({"shared": ("a=10",)}, "at least 12k"),
        ({"shared": ("a=1m", "a=2m")}, "declared twice"),
        ({"body_buffer": "0"}, "--lua-body-buffer 0: give a size"),
        ({"body_buffer": ""}, "give a size"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(WafsimError, match=cause):
        ServerSettings.from_options(LuaOptions(**options))
