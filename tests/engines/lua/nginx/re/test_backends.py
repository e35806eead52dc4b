"""What the backends do that nginx cannot be asked about."""

import ctypes
import ctypes.util
import gc

import pytest

from tests.engines.lua.nginx.twins import GET
from tests.engines.lua.support import run_script
from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.nginx.server import Server, ServerSettings
from wafsim.engines.lua.vm import Vm

LIBRARIES = {"pcre": "libpcre3", "pcre2": "libpcre2-8-0"}


class Alone:
    def __init__(self, folder, choice, has_libraries=True):
        self.script = folder / "waf.lua"
        self.vm = Vm("luajit", FileAccess(ScriptFiles.around([self.script])))
        self.vm.host[b"regex_choice"] = choice.encode()
        if not has_libraries:
            nothing = self.vm.lua.eval(b"function() end")
            self.vm.host[b"imported"][b"nginx/re/system_library"] = nothing
        self.server = Server(self.vm, ServerSettings())

    def run(self, code):
        self.script.write_text(code)
        answer = self.server.handle(self.vm.load(self.script), GET, 0)
        assert answer.error is None
        return answer.body.decode()


@pytest.fixture
def alone(tmp_path, backend):
    if backend in LIBRARIES and not ctypes.util.find_library(backend.replace("2", "2-8")):
        pytest.skip(f"needs the library of {backend} (Debian: {LIBRARIES[backend]})")
    return Alone(tmp_path, backend)


def test_the_backend_is_named(alone, backend):
    name = alone.vm.host[b"regex_library"].decode()
    assert name.startswith("PCRE 8." if backend == "pcre" else "PCRE2 10.")
    assert ("Python" in name) == (backend == "wheel")


def test_without_a_library_the_package_serves_and_notes_say_so(tmp_path):
    alone = Alone(tmp_path, "pcre", has_libraries=False)
    assert alone.vm.access.notes.take() == ()
    assert alone.run("ngx.print(ngx.re.match('ab', 'b')[0])") == "b"
    missing, inexact = alone.vm.access.notes.take()
    assert "PCRE 8 is not installed" in missing
    assert "less exact" in inexact


def test_a_bad_pattern_is_a_warning_that_shows_only_its_start(alone):
    alone.run("ngx.re.find('subject', '(' .. ('x'):rep(50) .. 'secret')")
    expected = f"The pattern ({'x' * 39}... does not compile, so it never matches: missing )."
    assert alone.vm.access.warnings.take() == (expected,)


def test_a_larger_jit_stack(alone):
    shown = alone.run("""
    local re, subject = require "ngx.re", ("ab"):rep(20000)
    ngx.say(select(3, ngx.re.find(subject, "^(a|b)*$", "j")))
    re.opt("jit_stack_size", 2 ^ 24)
    ngx.say(select(2, ngx.re.find(subject, "^(a|b)*$", "jo")))
    ngx.say(select(2, pcall(re.opt, "jit_stack_size", 1)))""").splitlines()
    assert shown[:2] == ["pcre_exec() failed: -27", "40000"]
    assert shown[2].startswith("changing jit stack size is not allowed")


def test_recursion_that_would_kill_nginx(alone, backend):
    shown = alone.run("ngx.print(select(-1, ngx.re.find(('ab'):rep(50000), '^(a|b)*$')))")
    assert shown == ("pcre_exec() failed: -21" if backend == "pcre" else "100000")


class _Heap(ctypes.Structure):
    _fields_ = [
        ("before", ctypes.c_size_t * 7),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    ]


@pytest.mark.parametrize(
    "call",
    [
        "ngx.re.find('a', pattern)",
        "ngx.re.match('a', pattern .. math.random(), 'o')",
        "ngx.re.gmatch('a', pattern)",
        "pcall(ngx.re.gsub, 'a', 'a|' .. pattern, error)",
    ],
)
@pytest.mark.parametrize("backend", list(LIBRARIES), scope="function")
def test_native_memory_is_freed(alone, call):
    statistics = getattr(ctypes.CDLL(None), "mallinfo2", None)
    if statistics is None:
        pytest.skip("needs glibc's mallinfo2")
    statistics.restype = _Heap
    # Each of these patterns takes 10 KB.
    code = f"local pattern = '(?:x){{1200}}' for _ = 1, 1100 do {call} end"
    code += " for _ = 1, 3 do collectgarbage() end"
    alone.run(code)
    gc.collect()
    before = statistics().used
    alone.run(code)
    assert statistics().used - before < 3_000_000


def test_an_iterator_shows_no_pointer(alone):
    code = "for _, value in pairs(ngx.re.gmatch('a', 'a', 'j')) do ngx.say(type(value)) end"
    assert set(alone.run(code).split()) == {"string", "number"}


def test_an_iterator_that_a_rehearsal_exhausted_goes_on(tmp_path):
    code = """
    package.loaded.each = package.loaded.each or ngx.re.gmatch("401 402", [[\\d+]])
    local found = package.loaded.each()
    collectgarbage()
    if found then ngx.exit(tonumber(found[0])) end
    """
    ran = run_script(tmp_path, code, "/", "/", "/", timed=True)
    assert [outcome.http_status for outcome in ran.outcomes] == [401, 402, None]
