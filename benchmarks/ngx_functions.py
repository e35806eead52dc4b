"""Times each function of `ngx.re`, the codecs and cjson in real nginx and in wafsim's stand-in.

    python benchmarks/ngx_functions.py [--regex pcre|pcre2|wheel] [WORD ...]

Words select cases by name. Each figure is the median of 25 rounds, taken in turns on one core.
Debian's module links PCRE 8, so only `--regex pcre` holds the patterns to the target.
"""

import argparse
import base64
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from urllib.parse import quote_plus

from common import WORDS, Checks, json_orders, pin_to_one_core

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.engines.lua.nginx.codecs.inputs import lua_value
from tests.engines.lua.nginx.twins import Twins, twins_in

LEAST, MOST, TURNS = 0.7, 1.3, 25
SHAPES = (
    r"\b{0}\b.{{0,40}}\b{1}\b",
    r"(?:{0}|{1})\s*\(",
    r"<\s*{0}[^>]*{1}\s*=",
    r"{0}_{1}",
    r"\.(?:{0}|{1})$",
    r"['\x22]\s*(?:or|and)\s+{0}\W+{1}",
    r"(?:\.\./)+{0}/{1}",
    r"{0}.+(?:{1}|limit)",
)
KEYWORDS = (
    *("select", "union", "insert", "sleep", "benchmark", "script", "iframe", "onerror", "passwd"),
    *("shadow", "eval", "exec", "system", "base64", "concat", "schema", "alert", "cookie"),
    *("include", "phpinfo"),
)
# A round lasts about 3 ms; the first ones warm the JIT up.
TIMER = """
local clock = wafsim_clock
if not clock then
    local ffi = require "ffi"
    ffi.cdef "int clock_gettime(int, void *);"
    local time = ffi.new "long[2]"
    clock = function()
        ffi.C.clock_gettime(1, time)
        return tonumber(time[0]) * 1e9 + tonumber(time[1])
    end
end
local results, passes = {}, 1
function package.loaded.round()
    local start = clock()
    for _ = 1, passes do
        for index = 1, #inputs do results[index] = call(inputs[index]) end
    end
    local each = (clock() - start) / passes
    passes = math.ceil(3e6 / each)
    return each / #inputs
end
for _ = 1, 8 do package.loaded.round() end
ngx.say "ready"
"""
ROUND = "ngx.say(package.loaded.round())"


def cases() -> Iterator[tuple[str, str, list[bytes]]]:
    """A name, Lua that defines `call`, and the inputs that it is called with."""
    draw = random.Random(0)
    short = [" ".join(draw.choices(WORDS, k=draw.randint(1, 7))).encode() for _ in range(50)]
    orders = sorted((order.body for order in json_orders()), key=len)
    prose = " ".join(draw.choices(WORDS, k=5000)).encode()
    patterns = [shape.format(*draw.sample(KEYWORDS, 2)).encode() for shape in SHAPES * 25]

    def calling(expression: str, setup: str = "") -> str:
        return f"{setup} local function call(text) return ({expression}) end"

    for size, texts, count in (("short", short[:5], 200), ("27 KB", orders[-1:], 8)):
        rules = lua_value(patterns[:count])
        for letters in ("ijo", "io", "i", "ij"):
            loop = f'for n = 1, #rules do ngx.re.find(text, rules[n], "{letters}") end'
            code = f"local rules = {rules} local function call(text) {loop} end"
            yield f're.find, {count} patterns, "{letters}", {size}', code, texts

    for size, texts in (("short", short), ("27 KB", orders[-1:])):
        quoted = [quote_plus(text + b"!").encode() for text in texts]
        each = 'for _ in ngx.re.gmatch(text, [[\\w+]], "jo") do end'
        yield f"re.gmatch, {size}", f"local function call(text) {each} end", texts
        for name, expression, inputs in (
            ("re.match", r'ngx.re.match(text, [[(\w+)\W+(?<last>\w+)\W*$]], "jo")', texts),
            ("re.gsub", r'ngx.re.gsub(text, [[\s+]], "_", "jo")', texts),
            ("re.gsub, template", r'ngx.re.gsub(text, [[(\w)(\w+)]], "$2$1", "jo")', texts),
            ("re.gsub, function", r'ngx.re.gsub(text, [[\w+]], first, "jo")', texts),
            ("re.split", 'split(text, " ", "jo")', texts),
            ("escape_uri", "ngx.escape_uri(text)", texts),
            ("unescape_uri, plain", "ngx.unescape_uri(text)", texts),
            ("unescape_uri, escaped", "ngx.unescape_uri(text)", quoted),
            ("unescape_uri, one escape", "ngx.unescape_uri(text)", [t + b"%21" for t in texts]),
            ("encode_base64", "ngx.encode_base64(text)", texts),
            ("decode_base64", "ngx.decode_base64(text)", list(map(base64.b64encode, texts))),
            ("hmac_sha1", 'ngx.hmac_sha1("key", text)', texts),
            *(
                (name, f"ngx.{name}(text)", texts)
                for name in ("md5", "sha1_bin", "crc32_short", "crc32_long", "quote_sql_str")
            ),
        ):
            setup = 'local split, first = require "ngx.re".split, function(m) return m[0] end'
            yield f"{name}, {size}", calling(expression, setup), inputs

    words = [word.encode() for word in KEYWORDS]
    yield "unescape_uri, one word", calling("ngx.unescape_uri(text)"), words
    loop = 'for n = 1, #rules do ngx.re.find(ngx.unescape_uri(text), rules[n], "isjo") end'
    code = f"local rules = {lua_value(patterns)} local function call(text) {loop} end"
    yield "re.find after unescape_uri, 200 patterns, short", code, words[:3] + short[:3]

    for count in (4, 100):
        pairs = [f"field{n}={quote_plus(short[n % 50])}" for n in range(count + 10)]
        forms = ["&".join(pairs[n : n + count]).encode() for n in range(10)]
        yield f"decode_args, {count} pairs", calling("ngx.decode_args(text)"), forms
        setup = "for n, text in ipairs(inputs) do inputs[n] = ngx.decode_args(text) end"
        yield f"encode_args, {count} pairs", calling("ngx.encode_args(text)", setup), forms

    for size, texts in (
        ("small", orders[:3]),
        ("27 KB", orders[-1:]),
        ("27 KB indented", [json.dumps(json.loads(orders[-1]), indent=2).encode()]),
        ("one long string", [b'{"text": "%s"}' % prose]),
    ):
        setup = 'local cjson = require "cjson"'
        yield f"cjson.decode, {size}", calling("cjson.decode(text)", setup), texts
        setup += " for n, text in ipairs(inputs) do inputs[n] = cjson.decode(text) end"
        if "indented" not in size:
            yield f"cjson.encode, {size}", calling("cjson.encode(text)", setup), texts

    setup = 'local cache = require "resty.lrucache".new(30)'
    yield "lrucache", calling("cache:get(text) or cache:set(text, 1, 60)", setup), short


def measure(twins: Twins, code: str) -> tuple[float, float]:
    """Nanoseconds a call in nginx, and the ratio of wafsim's to that."""
    twins.agree(code)
    turns = [(float(twins.real(ROUND).body), float(twins.ours(ROUND).body)) for _ in range(TURNS)]
    return median(real for real, _ in turns), median(ours / real for real, ours in turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regex", choices=("pcre", "pcre2", "wheel"), default="pcre")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    pin_to_one_core()
    checks = Checks()
    print("A call in nginx, and wafsim's time as a share of that")
    for name, definition, inputs in cases():
        if options.words and not any(word in name for word in options.words):
            continue
        # Each case has new VMs, as the code that LuaJIT compiled for one would shape the next.
        with tempfile.TemporaryDirectory() as folder, twins_in(Path(folder)) as twins:
            vm = twins.server.vm
            vm.calibrate_bridge()
            vm.host[b"regex_choice"] = options.regex.encode()
            vm.host[b"globals"][b"wafsim_clock"] = vm.module("sandbox/clock")[b"now"]
            real, ratio = measure(twins, f"local inputs = {lua_value(inputs)} {definition} {TIMER}")
        is_held = options.regex == "pcre" or not name.startswith("re.")
        checks.report(
            name,
            f"{real / 1000:.2f} µs  {ratio:.2f}",
            f"{LEAST} to {MOST}" if is_held else "",
            not is_held or LEAST <= ratio <= MOST,
        )
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
