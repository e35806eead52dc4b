"""The cost that `--engine luajit` reports, against the processor time that a script adds to nginx.

    python benchmarks/nginx_lua.py [NAME...]

Needs Debian's nginx, libnginx-mod-http-lua and lua-cjson. Two servers, with and without the script,
take the same requests over a kept connection, in turn with a replay, all on one core.
"""

import random
import socket
import statistics
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from http.client import HTTPResponse
from itertools import cycle, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from common import Checks, json_orders, pin_to_one_core, workloads, write_trace

from tests.engines.lua.nginx.twins import on_the_wire
from tests.needs import nginx_lua
from tests.nginx import nginx_with
from wafsim import replay_traffic
from wafsim.model.exchange import Exchange
from wafsim.workflows.bundled import STARTERS

ROUNDS = 7
TOLERANCE = 0.3
LEAST_COST_NS = 200_000
SECONDS_A_ROUND = 0.3
SLOW_PATTERN = ".-%s.-=!"

EACH_VALUE = """
local patterns = require "patterns"
local function inspect(value)
    for _, pattern in ipairs(patterns) do
        if %s then return ngx.exit(403) end
    end
end
inspect(ngx.unescape_uri(ngx.var.request_uri):lower())
for _, value in pairs(ngx.req.get_headers()) do
    if type(value) == "string" then inspect(value:lower()) end
end
"""
RULE_FILE = """
local uri = ngx.var.request_uri
for _, value in ipairs { uri, ngx.var.http_user_agent or "", ngx.var.http_cookie or "" } do
    local file = assert(io.open("@home@/patterns.txt"))
    for pattern in file:lines() do
        if ngx.re.match(ngx.unescape_uri(value), pattern, "isjo") then return ngx.exit(403) end
    end
    file:close()
end
"""
KEYWORDS_IN_BODY = """
ngx.req.read_body()
local body = (ngx.req.get_body_data() or ""):lower()
for _, word in ipairs { "casino", "<script", "union%s+select", "%.%./", "etc/passwd", "eval%(",
    "base64_decode", "wire transfer" } do
    if body:find(word) then return ngx.exit(403) end
end
"""
REGEX_IN_BODY = """
ngx.req.read_body()
local body = ngx.req.get_body_data() or ""
for _, pattern in ipairs(require "patterns") do
    if ngx.re.find(body, pattern, "isjo") then return ngx.exit(403) end
end
"""
BYTE_LOOP = """
ngx.req.read_body()
local body, pairs_seen, kinds = ngx.req.get_body_data() or "", {}, 0
for place = 1, #body - 2 do
    local key = body:sub(place, place + 2)
    if not pairs_seen[key] then pairs_seen[key], kinds = true, kinds + 1 end
end
if kinds > #body then return ngx.exit(403) end
"""


@dataclass(frozen=True)
class Case:
    name: str
    traffic: str
    script: str = ""
    pattern: str = ""
    patterns: int = 200


REGEX = r"\b%s\s*[=(]\s*(?:%s|\d+)"
CASES = (
    Case("lua-patterns", "browser", EACH_VALUE % "value:find(pattern)", "%s%%s*[=(]%%s*%s"),
    Case("keywords", "browser", EACH_VALUE % "value:find(pattern, 1, true)", "%s %s", 2000),
    Case("regex-jit", "browser", EACH_VALUE % 'ngx.re.find(value, pattern, "jo")', REGEX, 400),
    Case("regex-cached", "browser", EACH_VALUE % 'ngx.re.find(value, pattern, "o")', REGEX),
    Case("regex-uncached", "browser", EACH_VALUE % "ngx.re.match(value, pattern)", REGEX, 30),
    Case("rule-file", "browser", RULE_FILE, REGEX),
    Case("body-keywords", "27 KB JSON", KEYWORDS_IN_BODY),
    Case("body-regex", "27 KB JSON", REGEX_IN_BODY, REGEX, 50),
    Case("byte-loop", "27 KB JSON", BYTE_LOOP),
    Case("starter", "27 KB JSON"),
)


def write_script(case: Case, home: Path) -> tuple[Path, list[Path]]:
    if not case.script:
        return STARTERS["lua"] / "access.lua", [STARTERS["lua"] / "init.lua"]
    draw = random.Random(0)

    def word() -> str:
        return "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(5, 9)))

    patterns = [case.pattern % (word(), word()) for _ in range(case.patterns * bool(case.pattern))]
    (home / "patterns.txt").write_text("".join(f"{each}\n" for each in patterns))
    listed = ", ".join(f"[=[{each}]=]" for each in patterns)
    (home / "patterns.lua").write_text(f"return {{ {listed} }}")
    (home / "access.lua").write_text(case.script.replace("@home@", str(home)))
    return home / "access.lua", []


def server_ns(server, requests: list[Exchange]) -> float:
    """The processor time that nginx takes for one of these requests."""
    statistics_file = Path(f"/proc/{server.pid}/schedstat")
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        before = int(statistics_file.read_text().split()[0])
        for exchange in requests:
            connection.sendall(on_the_wire(exchange))
            with HTTPResponse(connection, method=exchange.method.decode()) as response:
                response.begin()
                response.read()
                assert response.status == 200, (response.status, server.log("output"))
        return (int(statistics_file.read_text().split()[0]) - before) / len(requests)


def compare(case: Case, traffic: list[Exchange], home: Path, checks: Checks) -> None:
    script, init = write_script(case, home)
    http = (
        f'client_body_buffer_size 1m; keepalive_requests 100000; lua_package_path "{home}/?.lua;;";'
    )
    http += "".join(f"init_by_lua_file {each};" for each in init)
    # The default is the library that this nginx has. PCRE2 is shown beside it, without a target.
    libraries = [None, "pcre2"] if "ngx.re." in script.read_text() else [None]
    ratios: dict[str | None, list[float]] = {library: [] for library in libraries}
    with ExitStack() as stack:
        without, with_script = (
            stack.enter_context(nginx_with(directive, http, nginx_lua()))
            for directive in ("", f"access_by_lua_file {script};")
        )
        first_look = server_ns(with_script, list(islice(cycle(traffic), 300)))
        requests = list(islice(cycle(traffic), round(SECONDS_A_ROUND * 1e9 / first_look)))
        trace = write_trace(str(home / "trace.jsonl"), requests)
        added = []
        for _ in range(ROUNDS):
            for library in libraries:
                before = server_ns(with_script, requests) - server_ns(without, requests)
                with replay_traffic(trace, script, lua_init=init, lua_regex=library) as result:
                    reported = result.summary()["cost"]["mean_ns"]
                after = server_ns(with_script, requests) - server_ns(without, requests)
                added.append((before + after) / 2)
                ratios[library].append(reported / added[-1])
    cost = statistics.median(added)
    for library, found in ratios.items():
        ratio = statistics.median(found)
        name = case.name + (f", {library}" if library else "")
        has_target = cost >= LEAST_COST_NS and not library
        checks.report(
            f"{name} ({case.traffic}; adds {cost / 1000:,.0f} µs)",
            f"{ratio:.2f} ({min(found):.2f} to {max(found):.2f})",
            f"1 ± {TOLERANCE}" if has_target else "",
            not has_target or abs(ratio - 1) <= TOLERANCE,
        )


def planted(traffic: list[Exchange], home: Path, checks: Checks) -> None:
    """Whether one slow pattern among 200 ranks first, and its cost is what removing it saves."""
    script, _ = write_script(CASES[0], home)
    ordinary = (home / "patterns.lua").read_text()
    trace = write_trace(str(home / "trace.jsonl"), list(islice(cycle(traffic), 300)))
    ranks, reported, saved = [], [], []
    for _ in range(ROUNDS):
        summaries = []
        for patterns in (ordinary.replace("[=[", f'"{SLOW_PATTERN}", [=[', 1), ordinary):
            (home / "patterns.lua").write_text(patterns)
            with replay_traffic(trace, script) as result:
                summaries.append(result.summary())
        slow, usual = summaries
        rank = next(n for n, rule in enumerate(slow["rules"]) if SLOW_PATTERN in rule["id"])
        ranks.append(rank + 1)
        reported.append(slow["rules"][rank]["share"])
        saved.append(1 - usual["cost"]["mean_ns"] / slow["cost"]["mean_ns"])
    checks.report("Rank of a planted pattern, at worst", str(max(ranks)), "1", max(ranks) == 1)
    shares = f"{statistics.median(reported):.0%}, {statistics.median(saved):.0%}"
    checks.report("Its reported share, and what removing it saves", shares)


def main(names: list[str]) -> int:
    pin_to_one_core()
    browser = [each for each in workloads(())["browser"] if each.method == b"GET"]
    kept = [tuple(h for h in each.headers if h[0].lower() != b"connection") for each in browser]
    traffic = {
        "browser": [
            replace(e, headers=h, response=None) for e, h in zip(browser, kept, strict=True)
        ],
        "27 KB JSON": [max(json_orders(), key=lambda each: len(each.body))],
    }
    checks = Checks()
    print("Reported cost over the time added to nginx: median (range)")
    for case in CASES:
        if case.name in names or not names:
            with tempfile.TemporaryDirectory() as home:
                compare(case, traffic[case.traffic], Path(home), checks)
    if "planted" in names or not names:
        with tempfile.TemporaryDirectory() as home:
            planted(traffic["browser"], Path(home), checks)
    return 1 if checks.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
