"""What `wafsim optimize` saves, by its own timing and in a real nginx.

    python benchmarks/optimizing.py RULES LOG [--browser TRAFFIC] [--rounds N]

RULES is CRS 4 at level 1, and LOG an access log. Three servers share one core: one without a
firewall, one with the original rules and one with the generated. They take short turns on the same
requests, and the firewall's time is a server's processor time less that of the first.
"""

import argparse
import json
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from http.client import HTTPResponse
from pathlib import Path

from common import Checks, write_trace
from distinct_traffic import browser_requests
from servers import cpu_ns, fixed_application, nginx, on_the_wire, site_folder

from wafsim.model.exchange import Exchange
from wafsim.traffic import Source, Traffic
from wafsim.workflows.bundled import DEMO_CAPTURE

_TURN = 20
_LEAST_REQUESTS = 2000
_FRAMING = (b"connection", b"content-length", b"expect", b"transfer-encoding")


def optimized(traffic: str, rules: str, out: Path, *options: str) -> dict:
    command = (sys.executable, "-m", "wafsim", "optimize", traffic, "--rules", rules, "--out", out)
    done = subprocess.run([*command, *options, "--format=json"], capture_output=True, check=True)
    return json.loads(done.stdout)


def framed(exchange: Exchange) -> Exchange:
    headers = [each for each in exchange.headers if each[0].lower() not in _FRAMING]
    if exchange.body or exchange.method == b"POST":
        headers.append((b"Content-Length", b"%d" % len(exchange.body)))
    return replace(exchange, headers=tuple(headers))


def send(port: int, exchanges: Sequence[Exchange]) -> list[int]:
    """On one connection, for as long as the server keeps it."""
    statuses, connection = [], None
    for exchange in exchanges:
        connection = connection or socket.create_connection(("127.0.0.1", port), timeout=20)
        connection.sendall(on_the_wire(exchange))
        answer = HTTPResponse(connection, method=exchange.method.decode())
        answer.begin()
        answer.read()
        statuses.append(answer.status)
        if answer.will_close:
            connection = connection.close()
    if connection:
        connection.close()
    return statuses


def in_nginx(site: Path, rules: Sequence[str], traffic: str) -> tuple[float, float]:
    """The shares saved of the firewall's time, and of all that the server does."""
    exchanges = list(map(framed, Traffic([Source(traffic)])))
    exchanges *= -(-_LEAST_REQUESTS // len(exchanges))
    with ExitStack() as stack:
        application = stack.enter_context(fixed_application(site)).port
        servers = [stack.enter_context(nginx(site, application, each)) for each in (None, *rules)]
        for server in servers:
            send(server.port, exchanges[:_TURN])
        starts = list(map(cpu_ns, servers))
        for at in range(0, len(exchanges), _TURN):
            answers = [send(server.port, exchanges[at : at + _TURN]) for server in servers]
            assert answers[1] == answers[2], "the generated rules answer differently"
        bare, before, after = (cpu_ns(each) - ns for each, ns in zip(servers, starts, strict=True))
    return 1 - (after - bare) / (before - bare), 1 - after / before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules")
    parser.add_argument("log")
    parser.add_argument("--browser", action="append", help="instead of the two that are built in")
    parser.add_argument("--rounds", type=int, default=1)
    given, checks = parser.parse_args(), Checks()
    with site_folder({}) as site:
        made = write_trace(str(site / "distinct-values.jsonl"), list(browser_requests(2000)))
        cases = [(each, 0.3, ()) for each in given.browser or (str(DEMO_CAPTURE), made)]
        for traffic, least, options in [*cases, (given.log, 0.7, ("--allow-tradeoffs",))]:
            for _ in range(given.rounds):
                print(Path(traffic).name, *options)
                report = optimized(traffic, given.rules, out := site / "optimized.conf", *options)
                for change in report["changes"]:
                    saving = f"{change['saving']['share']:.1%}, " if change["saving"] else ""
                    checks.report(change["name"], saving + change["status"])
                own, target = report["total"]["saving"], f"at least {least:.0%}"
                found = f"{own['share']:.1%} ({own['low']:.0%} to {own['high']:.0%})"
                checks.report("All, by the command", found, target, own["share"] >= least)
                firewall, server = in_nginx(site, (given.rules, str(out)), traffic)
                checks.report(
                    "Of the firewall in nginx", f"{firewall:.1%}", target, firewall >= least
                )
                checks.report("Of all of nginx", f"{server:.1%}")
    return bool(checks.missed)


if __name__ == "__main__":
    sys.exit(main())
