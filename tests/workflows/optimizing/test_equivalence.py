"""Generated rule sets decide alike before and after every rewrite."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.engines.generated_rules import FILES
from tests.engines.harness import open_engine, outcomes
from tests.workflows.optimizing.generated_programs import Programs
from tests.workflows.optimizing.support import compiled_text
from wafsim.workflows.optimizing.compiler.rewrites import REWRITES

REQUESTS = 6


def verdicts(rules, exchanges, dialect, engine):
    """With what each match logs, apart from letter case and the order of MATCHED_VARS."""

    def hits(match):
        own = (hit for hit in match.hits if not hit.variable.startswith(b"MATCHED_VARS"))
        return [(hit.variable, hit.value.lower()) for hit in own]

    return [
        ([(m.rule, hits(m)) for m in outcome.matches if m.logs], outcome.blocking_rule)
        for outcome in outcomes(open_engine(rules, dialect, engine, FILES), exchanges)
    ]


@pytest.mark.parametrize(
    ("dialect", "engine"), [("v3", "modsecurity"), ("v3", "native"), ("v2", "native")]
)
@settings(max_examples=settings.default.max_examples // 6)
@given(seed=st.integers(0, 2**32))
def test_the_generated_rules_match_what_the_original_does(dialect, engine, seed):
    programs = Programs(Random(seed))
    rules, exchanges = programs.rule_set(), [programs.exchange() for _ in range(REQUESTS)]
    generated, _ = compiled_text(rules, dialect, files=FILES)
    note(f"{rules}\n{generated}\n{exchanges}")
    before, after = (verdicts(each, exchanges, dialect, engine) for each in (rules, generated))
    assert after == before


def test_every_rewrite_finds_work_in_the_generated_rules():
    texts = (Programs(Random(seed)).rule_set() for seed in range(40))
    done = Counter(name for text in texts for name in compiled_text(text, files=FILES)[1])
    assert {name for name, count in done.items() if count > 1} == {r.name for r in REWRITES}
