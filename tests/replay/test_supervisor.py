from contextlib import closing

import pytest

from tests import needs
from tests.engines.harness import FORM, SETTINGS, get, post, rule_file
from tests.engines.scenarios.parts import rule, silently
from tests.replay.faulty import FaultySpec, StillbornSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.replay.supervisor import Supervisor

THIRD_VISIT = (
    SETTINGS
    + silently("initcol:ip=%{REMOTE_ADDR}")
    + silently("setvar:ip.n=+1", 91)
    + rule(1, "IP:n", "@eq 3", "deny")
)


def supervised(text, timeout=30.0):
    with rule_file(text) as path:
        return closing(Supervisor(FaultySpec.from_options(EngineOptions((path,))), True, timeout))


def run(supervisor, batch):
    supervisor.submit(batch)
    return supervisor.result()


@pytest.mark.parametrize(
    ("uri", "status", "cause"),
    [
        (b"/crash", "crashed", "Segmentation fault"),
        (b"/raise", "crashed", "ValueError: a bug"),
        (b"/hang", "timeout", "no progress for 1 s"),
    ],
)
def test_a_failure_costs_one_request_and_no_state(uri, status, cause):
    with supervised(THIRD_VISIT, timeout=1) as supervisor:
        run(supervisor, [get()])
        result = run(supervisor, [get(), get(uri), get(), get()])
    assert [each.status for each in result.outcomes] == ["finished", status, "finished", "finished"]
    assert cause in result.outcomes[1].failure
    assert [each.blocked for each in result.outcomes] == [False, False, True, False]
    assert result.totals.rules["1"].evaluations == 3
    assert not supervisor.lost_state


def test_a_pattern_that_slips_under_the_match_limit_is_stopped_and_named():
    """The limit counts anew at each starting position, so quadratic time never reaches it."""
    text = SETTINGS + rule(1, "ARGS", "x") + rule(2, "ARGS", r"(?=a*\d)a")
    with supervised(text, timeout=1) as supervisor:
        result = run(supervisor, [post(FORM, b"q=" + b"a" * 1_000_000), get(b"/?q=x")])
    assert (result.outcomes[0].status, result.outcomes[0].failed_rule) == ("timeout", "2")
    assert result.outcomes[1].logged_rules == ["1"]


def test_a_worker_killed_between_batches_costs_nothing():
    with supervised(THIRD_VISIT) as supervisor:
        run(supervisor, [get(), get()])
        supervisor._worker._process.kill()
        supervisor._worker._process.wait()
        assert [each.blocked for each in run(supervisor, [get(), get()]).outcomes] == [True, False]


def test_a_worker_killed_in_a_request_costs_nothing(tmp_path):
    (cue := tmp_path / "cue").touch()
    with supervised(THIRD_VISIT) as supervisor:
        result = run(supervisor, [get(), get(b"/killed" + bytes(cue)), get()])
    assert [(each.status, each.blocked) for each in result.outcomes] == [
        ("finished", blocked) for blocked in (False, False, True)
    ]
    assert (result.totals.rules["1"].evaluations, cue.exists()) == (3, False)


def test_the_collections_of_a_killed_libmodsecurity_are_built_up_again():
    needs.libmodsecurity()
    with rule_file(THIRD_VISIT) as path:
        spec = engine_spec("modsecurity", EngineOptions((path,), timed=False))
    blocked = []
    with closing(Supervisor(spec, False, 30.0)) as supervisor:
        for _ in range(3):
            blocked.append(supervisor.run([get()]).outcomes[0].blocked)
            supervisor._worker.kill()
    assert (blocked, supervisor.lost_state) == ([False, False, True], False)


def test_an_engine_that_cannot_open_is_an_error():
    with (
        closing(Supervisor(StillbornSpec(), True, 1.0)) as supervisor,
        pytest.raises(WafsimError, match=r"while it loaded the rules: .* status 3"),
    ):
        supervisor.wait_until_open()
