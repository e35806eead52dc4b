"""Three firewalls, built in different ways, answer each recorded request as they do in nginx."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.engines.lua.nginx.twins import ask
from tests.engines.lua.support import get, open_script
from tests.needs import nginx_lua, shared
from tests.nginx import nginx_with
from wafsim.engines.protocol import Heartbeat
from wafsim.traffic import Source, Traffic
from wafsim.workflows import bundled

WAFS = Path(__file__).parent / "wafs"
# The directory, the access script, and the statuses that the traffic must bring out.
FIREWALLS = {
    "starter": (bundled.STARTERS["lua"], "access.lua", {403}),
    "keywords": (WAFS / "keywords", "filter.lua", {307, 403, 404}),
    "scoring": (WAFS / "scoring", "access.lua", {406, 429, 444}),
}
PRODUCTION = "/opt/shield"


def sendable(exchange):
    """With a length that fits, and a version that nginx reads from a plain socket."""
    framing = (b"content-length", b"transfer-encoding", b"expect")
    headers = [each for each in exchange.headers if each[0].lower() not in framing]
    headers += [(b"Content-Length", b"%d" % len(exchange.body))] * bool(exchange.body)
    version = b"HTTP/1.1" if exchange.version.startswith(b"HTTP/2") else exchange.version
    return replace(
        exchange, headers=tuple(headers), version=version or b"HTTP/1.0", client="127.0.0.1"
    )


@pytest.fixture(scope="module")
def requests():
    files = (
        bundled.DEMO_CAPTURE,
        bundled.BENIGN_CORPUS,
        bundled.ATTACK_CORPUS,
        shared("recordings/truth.jsonl"),
        shared("conformance/crs-4.28.0.jsonl"),
    )
    return list(map(sendable, Traffic([Source(str(file)) for file in files])))


def answer_of(nginx, exchange):
    try:
        return ask(nginx.port, exchange).status
    except ConnectionError:
        return 444


def test_a_module_cannot_answer_while_it_loads(tmp_path):
    (tmp_path / "eager.lua").write_text("ngx.exit(403)")
    script = tmp_path / "waf.lua"
    script.write_text('require "eager"')
    http = f'lua_package_path "{tmp_path}/?.lua;;";'
    with nginx_with(f"access_by_lua_file {script};", http, nginx_lua()) as nginx:
        real = [answer_of(nginx, get("/")) for _ in range(2)]
    outcomes = open_script(script).run([get("/")] * 2, False, Heartbeat()).outcomes
    assert [outcome.http_status for outcome in outcomes] == real == [500, 500]


@pytest.mark.parametrize("name", FIREWALLS)
def test_each_request_gets_the_status_that_nginx_gives(name, requests, tmp_path):
    folder, script, expected = FIREWALLS[name]
    init = [path for path in [folder / "init.lua"] if path.exists()]
    http = "client_body_buffer_size 2m; lua_shared_dict counters 10m;"
    for path in init:
        # nginx has no mapping of paths, so it gets a copy that names the real ones.
        moved = tmp_path / "init.lua"
        moved.write_text(path.read_text().replace(PRODUCTION, str(tmp_path)))
        http += f"init_by_lua_file {moved};"
    for entry in folder.iterdir():
        if not (tmp_path / entry.name).exists():
            (tmp_path / entry.name).symlink_to(entry)
    with nginx_with(f"access_by_lua_file {folder / script};", http, nginx_lua()) as nginx:
        real = [answer_of(nginx, exchange) for exchange in requests]
    # No script here answers with these: nginx refused the request before it ran.
    reached = [(e, s) for e, s in zip(requests, real, strict=True) if s not in (400, 405, 414, 505)]
    engine = open_script(*init, folder / script, map=(PRODUCTION,), shared=("counters=10m",))
    outcomes = engine.run([exchange for exchange, _ in reached], False, Heartbeat()).outcomes
    differing = [
        (exchange.id, status, outcome.http_status, outcome.failure)
        for (exchange, status), outcome in zip(reached, outcomes, strict=True)
        if outcome.http_status != status or outcome.status != "finished"
    ]
    assert differing == []
    assert {status for _, status in reached} == {None, *expected}
    assert len(reached) > 0.95 * len(requests)
