"""Rules that keep state, or read the clock, give one run with any number of workers."""

import json
import random
from pathlib import Path

import pytest

from tests.engines.harness import SETTINGS
from tests.engines.scenarios.parts import rule, silently
from tests.replay.inline import InlineCrew, replayed
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.traffic import Source, Traffic

RATE_LIMIT = (
    "SecCollectionTimeout 30\n"
    + silently("initcol:ip=%{REMOTE_ADDR}_%{REQUEST_HEADERS.User-Agent}")
    + silently("setvar:ip.n=+1,expirevar:ip.n=20", 91)
    + rule(1, "IP:n", "@gt 2", "deny")
)


@pytest.fixture
def trace(tmp_path):
    """Times step back, half are missing, and some clients share a key."""
    draw = random.Random(0)
    clients = [*(f"192.0.2.{n}" for n in range(1, 6)), None, "2001:DB8::1", "2001:db8::1", "host"]
    lines = [
        {"method": "GET", "uri": "/", "client": draw.choice(clients)}
        | ({} if n % 2 else {"time": 1e9 + 3 * n + draw.randrange(40)})
        for n in range(200)
    ]
    (path := tmp_path / "trace").write_text("\n".join(map(json.dumps, lines)))
    return Source(str(path))


def run_on(workers, text, trace, dialect="v2"):
    (path := Path(trace.path).with_name("rules.conf")).write_text(SETTINGS + text)
    spec = NativeSpec.from_options(EngineOptions((str(path),), dialect, timed=False))
    crew = InlineCrew(spec, workers)
    return replayed(Traffic([trace]), crew, 256 * (2 + workers)), {lane for _, lane in crew.tasks}


@pytest.mark.parametrize("dialect", ["v2", "v3"])
def test_clients_go_to_all_workers(trace, dialect):
    (one, _), (three, lanes) = (run_on(n, RATE_LIMIT, trace, dialect) for n in (1, 3))
    assert (three, lanes) == (one, {0, 1, 2})
    assert 10 < len(one["matches"]) < 190


def test_shared_state_stays_with_one(trace):
    assert run_on(3, RATE_LIMIT.replace("%{REMOTE_ADDR}", "all"), trace)[1] == {0}


def test_a_request_without_a_time_has_the_last_one_in_any_worker(trace):
    run, _ = run_on(3, rule(1, "TIME_YEAR", "@eq 2001"), trace)
    assert len(run["matches"]) == 200
    assert [row[4] is None for row in run["requests"]] == [False, True] * 100
