"""Generated rule sets decide alike in the native engine and in libmodsecurity."""

from random import Random
from typing import NamedTuple

from hypothesis import given, note
from hypothesis import strategies as st

from tests.engines.generated_rules import FILES, LONGEST_SKIP, MARKERS, Generator
from tests.engines.harness import open_engine, outcomes
from wafsim.engines.protocol import Heartbeat

REQUESTS = 4

_LAST = "phase:5,pass,t:none"
# Without the report's own variables, and those of the libmodsecurity engine's witnesses.
_STATE = r"TX|!TX:/^_/|!TX:/^\d{10}$/|IP:n|SESSION:n|GLOBAL:n"
# Once any skip has ended, this logs a digest of the state: names and values, in their order.
_REPORT = "\n".join(
    [
        *(f"SecMarker {name}" for name in MARKERS),
        *(f'SecAction "id:{900 + n},{_LAST},nolog"' for n in range(LONGEST_SKIP)),
        f'SecRule {_STATE} "@unconditionalMatch" "id:910,{_LAST},nolog,t:hexEncode,'
        "setvar:'tx._all=%{tx._all} %{MATCHED_VAR_NAME}~%{MATCHED_VAR}'\"",
        f'SecRule TX:_all "@unconditionalMatch" "id:911,{_LAST},nolog,t:sha1,t:hexEncode,'
        "setvar:'tx._digest=%{MATCHED_VAR}'\"",
        f'SecRule TX:_digest "@unconditionalMatch" "id:912,{_LAST},log"\n',
    ]
)


class Verdict(NamedTuple):
    logged: list[str]
    blocked: bool
    blocking_rule: str | None
    state_digest: list[bytes]


def verdicts(rules, exchanges, engine):
    def verdict(outcome):
        digest = [match.hits[0].value for match in outcome.matches if match.rule == "912"]
        # Both engines take `logs` from the loader, so a line that it did not foresee must count.
        seen = [m.rule for m in outcome.matches if m.logs or m.rule not in made_audible]
        logged = [rule for rule in dict.fromkeys(seen) if rule != "912"]
        return Verdict(logged, outcome.blocked, outcome.blocking_rule, digest)

    loaded = open_engine(rules + _REPORT, engine=engine, files=FILES)
    # The library reports these even if they are silent: they may block or switch the engine.
    switches = "ctl:ruleEngine" in rules
    made_audible = {r.id for r in loaded.loaded.rules if r.blocks or r.phase == 5 or switches}
    return [verdict(outcome) for outcome in outcomes(loaded, exchanges)]


def example(random):
    generator = Generator(random)
    return generator.rule_set(), [generator.exchange() for _ in range(REQUESTS)]


@given(st.randoms(use_true_random=False))
def test_generated_rules_decide_as_in_libmodsecurity(random):
    rules, exchanges = example(random)
    note(f"{rules}{exchanges}")
    assert verdicts(rules, exchanges, "native") == verdicts(rules, exchanges, "modsecurity")


def test_generated_rules_often_match():
    """Agreement on rules that never match would prove nothing."""
    written = matched = 0
    for seed in range(100):
        rules, exchanges = example(Random(seed))
        engine = open_engine(rules, files=FILES)
        written += len(engine.loaded.rules)
        matched += len(engine.run(exchanges, False, Heartbeat()).totals.matches)
    assert matched / written > 1 / 3
