"""Coroutines, light threads, sleep and timers."""

import time

from tests.engines.lua.nginx.api.support import agree


def test_coroutines_work_as_ever(twins):
    code = """
        local thread = coroutine.create(function(a)
            ngx.sleep(0.001)
            show(coroutine.yield(a + 1))
            error("x", 0)
        end)
        show(coroutine.resume(thread, 1)) show(coroutine.resume(thread, 2, nil))
        show(coroutine.status(thread), coroutine.resume(thread))
        local function count() coroutine.yield(1) ngx.sleep(0) coroutine.yield(2) end
        for n in coroutine.wrap(count) do show(n) end
    """
    agree(twins, code)


def test_unlike_in_nginx_pcall_catches_the_error_of_a_wrapped_coroutine(twins):
    code = "pcall(coroutine.wrap(function() error 'x' end))"
    assert (twins.ours(code).status, twins.real(code).status) == (None, 500)


def test_threads(twins):
    code = """
        local function after(seconds, ...) ngx.sleep(seconds) show("woke", ...) return ... end
        local slow = ngx.thread.spawn(after, 2, "slow")
        local quick = ngx.thread.spawn(after, 0.01, 1, nil)
        show "spawned"
        show(ngx.thread.wait(slow, quick)) show(ngx.thread.wait(quick))
        show(ngx.thread.kill(slow)) show(ngx.thread.kill(slow)) show(ngx.thread.wait(slow))
        show(ngx.thread.wait(ngx.thread.spawn(function() error("x", 0) end)))
        show(ngx.thread.kill(ngx.thread.spawn(function() end)))
        ngx.thread.spawn(function() show "a" coroutine.yield() show "c" end) show "b"
        try(ngx.thread.spawn, 1) try(ngx.thread.wait) try(ngx.thread.wait, 1)
        try(ngx.thread.kill, 1)
        try(ngx.sleep) try(ngx.sleep, -1) try(ngx.sleep, "x")
    """
    agree(twins, code)


def test_sleep_moves_the_clock_and_does_not_wait(alone):
    assert alone.run("ngx.sleep(3600) ngx.print(ngx.var.request_time)").body == b"3600.000"
    assert "ngx.sleep" in alone.access.notes.take()[0]


def test_timers(twins):
    start = """
        ran = {}
        local function record(...)
            ran[#ran + 1] = { ngx.get_phase(), ngx.ctx.mine, ngx.timer.running_count(), ... }
            ran.variables, ran.output = pcall(function() return ngx.var.uri end), (pcall(ngx.say))
            ngx.exit(0)
            ran.went_on = true
        end
        ngx.ctx.mine = true
        show(ngx.timer.at(0.002, record, "later"), ngx.timer.at(0, record, "first", nil, 3))
        show(ngx.timer.pending_count(), ran)
        try(ngx.timer.at, 1) try(ngx.timer.at, "x", record) try(ngx.timer.at, 1, 1)
        try(ngx.timer.every, 0, record)
    """
    agree(twins, start)
    time.sleep(0.05)
    agree(twins, "show(ran, ngx.timer.pending_count(), ngx.timer.every(3600, function() end))")


def test_timers_follow_the_clock_of_the_recording(alone):
    init = """
        every, looping = 0, 0
        ngx.timer.every(10, function() every = every + 1 end)
        ngx.timer.at(0, function() while true do ngx.sleep(20) looping = looping + 1 end end)
    """
    assert alone.initialize(init) is None
    counts = [alone.value("{ every, ' ', looping }", after=seconds) for seconds in (9, 10, 65, 30)]
    assert counts == ["0 0", "1 0", "6 3", "6 3"]


def test_a_timer_cannot_hold_up_a_replay(alone):
    alone.initialize("runs = 0 local function f() runs = runs + 1 ngx.timer.at(0, f) end f()")
    assert alone.value("runs", after=10**7) == "2001"


def test_a_timer_that_fails_is_warned_about(alone):
    alone.run("ngx.timer.at(1, function()\nerror 'secret' end)")
    assert alone.run("", after=2).error is None
    (warning,) = alone.access.warnings.take()
    assert warning.startswith("A timer failed at ")
    assert warning.endswith("access.lua:2.")
