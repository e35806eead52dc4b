import math
import pickle
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from tests.replay.budget.fakes import MS, Priced, numbered, priced, run_in_full, run_on_budget, shop
from wafsim.analysis.ranking import rank_rules, summarize_cost
from wafsim.analysis.summary import summarize
from wafsim.model.exchange import Exchange, Response
from wafsim.model.outcome import Match, Outcome
from wafsim.replay.budget.allocation import Claim, allocate
from wafsim.replay.budget.estimate import estimate
from wafsim.replay.budget.groups import group_strata
from wafsim.replay.budget.survey import Survey
from wafsim.replay.pool import Pool
from wafsim.replay.strata import BODIES, NO_STRATUM, VERDICTS, Stratum

SHOP = shop()
TOTAL_NS = sum(outcome.cost_ns for outcome in Priced().run(SHOP).outcomes)
PASSED = Outcome()


def pool_of(exchanges, seconds, seed=0, task=500, is_late=False):
    """If `is_late`, all lots are handed out before any is back, and the last comes back first."""
    pool, out = Pool(seconds, seed), []
    for start in range(0, len(exchanges), task):
        lot, batch = pickle.loads(pickle.dumps(pool.lot())), exchanges[start : start + task]
        lot.offer(batch, [PASSED] * len(batch))
        out.append((lot, range(start + 1, start + len(batch) + 1)))
        if not is_late:
            pool.absorb(*out.pop())
    for each in reversed(out):
        pool.absorb(*each)
    return closing(pool)


def code_of(exchange, outcome=PASSED):
    with closing(Pool(1)) as pool:
        lot = pool.lot()
    lot.offer([exchange], [outcome])
    return lot.codes[0]


def posted(kind, body):
    return Exchange(b"POST", b"/", headers=((b"content-TYPE", kind),), body=body)


@pytest.mark.parametrize(
    ("exchange", "body", "values"),
    [
        (Exchange(b"GET", b"/?a=1&b=2", headers=((b"Cookie", b"c=1; d=2; e=3"),)), "none", 5),
        (posted(b"application/x-www-form-urlencoded", b"a=1&" * 99), "form", 100),
        (posted(b"application/vnd.api+JSON", b"[" + b"1," * 999 + b"1]"), "JSON", 1000),
        (posted(b"text/xml", b"<a>1</a>" * 20), "XML", 21),
        (posted(b"multipart/form-data; boundary=json", b"--json\r\n" * 9), "multipart", 9),
        (posted(b"image/png", b"&," * 500), "other", 0),
    ],
)
def test_a_stratum_tells_the_body_and_about_how_many_values_there_are(exchange, body, values):
    stratum = Stratum.from_code(code_of(exchange))
    assert (BODIES[stratum.body], stratum.values) == (body, values.bit_length())


def test_size_verdict_and_response_each_make_another_stratum():
    plain = Exchange(b"GET", b"/" * 100)
    codes = [
        code_of(plain),
        code_of(replace(plain, uri=b"/" * 150)),
        code_of(replace(plain, headers=((b"X", b"x" * 5000),))),
        code_of(replace(plain, response=Response(body=b"x" * 5000))),
        code_of(plain, Outcome(matches=(Match("1"),))),
        code_of(plain, Outcome(blocked=True)),
    ]
    assert len(set(codes)) == len(codes)
    assert [VERDICTS[Stratum.from_code(code).verdict] for code in codes[-3:]] == list(VERDICTS)
    assert code_of(plain, Outcome("timeout")) == NO_STRATUM


def test_the_draw_is_the_same_for_any_split_and_keeps_only_what_the_budget_could_time():
    def drawn(**how):
        with pool_of(SHOP, 0.1, **how) as pool:
            return {code: pool.draw([code]) for code in pool.counts}, sorted(pool.strata())

    first = drawn()
    assert first == drawn(task=7) == drawn(task=300, is_late=True) != drawn(seed=1)
    assert 100 <= sum(map(len, first[0].values())) < 150


def test_equal_requests_are_drawn_from_all_over_the_input():
    with pool_of(numbered([priced(b"/", head=1)] * 4000), 0.4) as pool:
        numbers = pool.draw(pool.counts)
    for counts in (Counter((n - 1) // 1000 for n in numbers), Counter(n % 4 for n in numbers)):
        assert all(70 < counts[quarter] < 130 for quarter in range(4))


def test_a_small_budget_joins_strata_but_never_a_huge_request_with_others():
    with pool_of(SHOP, 1) as pool:
        few, many = (group_strata(pool.counts, seconds) for seconds in (0.01, 1000))
    assert len(few) < len(many)
    for groups in (few, many):
        assert sum(group.requests for group in groups) == len(SHOP)
        assert groups[-1].requests == 2


def test_a_sample_stands_for_all_and_its_rows_add_up():
    with closing(run_on_budget(SHOP, 1.2)) as run:
        summary = summarize(run)
        weights = run.value("SELECT total(weight) FROM requests")
        huge = list(run.query("SELECT weight FROM requests WHERE uri = CAST('/import' AS BLOB)"))
    cost, rules = summary.cost, {row.id: row for row in summary.rules}
    assert 1.1 < cost.sampling.seconds < 1.25
    assert (summary.requests, summary.blocked, rules["attack"].matches) == (2000, 20, 20)
    assert weights == pytest.approx(2000) == cost.sampling.requests == rules["head"].evaluations
    assert huge == [(1,), (1,)]
    assert cost.sampling.timed < 600
    assert cost.total_ns == cost.outside_rules_ns + sum(row.total_ns for row in summary.rules)
    assert cost.total_low_ns < TOTAL_NS < cost.total_high_ns < 1.15 * TOTAL_NS
    assert cost.mean_low_ns < TOTAL_NS / 2000 < cost.mean_high_ns
    with closing(run_in_full(SHOP)) as full:
        whole = summarize_cost(full)
    assert (whole.sampling, whole.total_low_ns, cost.max_ns) == (None, None, whole.max_ns)
    for name in ("p50_ns", "p95_ns", "p99_ns"):
        assert getattr(cost, name) == pytest.approx(getattr(whole, name), rel=0.25)
    assert "--budget all" in summary.notes[0]
    assert not summary.warnings


def test_estimates_are_unbiased_and_their_errors_hold():
    # Without the huge requests, whose scatter one of them could not show.
    traffic = [each for each in SHOP[:1200] if each.uri != b"/import"]
    truth, totals, of_rule = Priced().run(traffic), [], []
    total_ns = sum(outcome.cost_ns for outcome in truth.outcomes)
    for seed in range(40):
        worker = Priced()
        with pool_of(traffic, 0.2, seed, task=150) as pool:
            survey = Survey(pool, 0.35, worker.run, lambda *_: None, clock=lambda w=worker: w.now)
            survey.pilot()
            survey.complete()
        found = estimate(survey.groups)
        totals.append((found.total_ns - total_ns) / (found.error * found.total_ns))
        head = found.totals.rules["head"]
        error = math.sqrt(head.variance + (found.error * head.total_ns) ** 2)
        of_rule.append((head.total_ns - truth.totals.rules["head"].total_ns) / error)
    for scores in (totals, of_rule):
        assert sum(abs(score) < 1.96 for score in scores) >= 36
        assert abs(sum(scores) / 40) < 0.4
        assert sum(score**2 for score in scores) / 40 > 0.3, "the intervals are far too wide"


def test_the_budget_goes_where_costs_scatter():
    steady = [priced(b"/", head=2 * MS)] * 1000
    wild = [priced(b"/", b"1", head=(0.1 + 3.8 * (n % 2)) * MS) for n in range(1000)]
    with closing(run_on_budget(numbered(steady + wild), 1)) as run:
        few, many = run.query("SELECT count(cost_ns) FROM requests GROUP BY method ORDER BY method")
    assert many[0] > 3 * few[0]


def test_time_that_is_too_short_for_a_slow_request_goes_to_the_quick_ones():
    quick, slow = Claim(1, 0.001, 10, 10_000, 1000), Claim(1000, 1, 1, 5, 1)
    assert allocate([quick, slow], 0.5105, 0.01) == [500, 0]
    assert allocate([quick, slow], 1.5205, 0.01) == [500, 1]
    assert allocate([quick, slow], 100, 0.01) == [9990, 4]


def test_cold_caches_at_the_start_of_a_batch_do_not_count():
    same = numbered([priced(b"/", head=MS, body=2 * MS)] * 1000)
    with closing(run_on_budget(same, 0.2, Priced(cold=3))) as run:
        rows = rank_rules(run, Counter())
        assert [(row.mean_ns, row.evaluations) for row in rows[:2]] == [(2 * MS, 1000), (MS, 1000)]
        assert summarize_cost(run).max_ns == 3.1 * MS


def test_a_machine_whose_speed_changes_widens_the_intervals():
    class Unsteady(Priced):
        batches = 0

        def run(self, batch):
            self.batches += 1
            slowed = priced(b"/", head=MS * (1 + self.batches % 2))
            return super().run([slowed] * len(batch))

    same = numbered([priced(b"/", head=MS)] * 2000)
    margins = []
    for worker in (Priced(), Unsteady()):
        with closing(run_on_budget(same, 0.6, worker)) as run:
            margins.append(summarize_cost(run).sampling.margin)
    assert margins[0] < 0.05
    assert margins[1] > 0.25


def test_all_requests_fit_only_if_there_is_time_for_them():
    assert run_on_budget(SHOP, 1.3 * TOTAL_NS / 1e9) is None
    with closing(run_on_budget(SHOP, 0.7 * TOTAL_NS / 1e9)) as run:
        assert run.facts.sampling.timed < len(SHOP)


def test_a_budget_that_is_too_small_still_times_each_kind_and_says_so():
    traffic = numbered([*SHOP, priced(b"/", b"x" * 10**6, body=3000 * MS)])
    with closing(run_on_budget(traffic, 0.001)) as run:
        summary = summarize(run)
    assert summary.cost.max_ns > 3000 * MS
    assert summary.cost.sampling.timed == summary.cost.sampling.strata
    assert "over the budget of 0.001 s" in summary.warnings[0]


def test_verdicts_that_differ_while_timed_are_a_warning_and_do_not_count():
    class Lax(Priced):
        def verdict(self, exchange):
            return PASSED

    with closing(run_on_budget(SHOP, 1, Lax("lax"), Priced("strict"))) as run:
        summary = summarize(run)
        timed = run.value("SELECT count(cost_ns) FROM requests WHERE blocked")
    assert (summary.engine.name, summary.cost.sampling.verdict_engine) == ("lax", "strict")
    assert summary.blocked == 20
    assert summary.warnings[0].startswith(f"VERDICTS DIFFER on {timed} of the ")
    assert f"{timed} in being blocked; rules: attack in {timed}; first: " in summary.warnings[0]


def test_requests_that_fail_while_timed_have_no_cost_nor_have_those_they_stand_for():
    class Fragile(Priced):
        def verdict(self, exchange):
            return Outcome("crashed", failure="SIGSEGV") if exchange.body else PASSED

    traffic = numbered([priced(b"/", b"1" * (n % 2), head=MS) for n in range(2000)])
    with closing(run_on_budget(traffic, 0.2, Fragile(), Priced(keeps_state=True))) as run:
        summary = summarize(run)
    assert (summary.cost.sampling.requests, summary.cost.mean_ns) == (1000, 1.1 * MS)
    assert "did not finish while timed in priced (SIGSEGV)" in summary.warnings[0]


def test_a_rule_that_no_timed_request_reached_ran_at_least_as_often_as_it_matched():
    traffic = numbered([priced(b"/attack", head=MS)] * 600)
    with closing(run_on_budget(traffic, 0.1, Priced(keeps_state=True))) as run:
        summary = summarize(run)
    assert [(row.id, row.evaluations) for row in summary.rules[1:]] == [
        ("attack", 600),
        ("body", 0),
    ]
    assert any("saw only the sample" in note for note in summary.notes)


@pytest.mark.parametrize(("after", "has_costs"), [(0.02, False), (0.8, True)])
def test_ctrl_c_keeps_the_costs_once_each_kind_has_been_timed(after, has_costs):
    class Interrupted(Priced):
        def run(self, batch):
            if self.now > after:
                raise KeyboardInterrupt
            return super().run(batch)

    with closing(run_on_budget(SHOP, 1.5, Interrupted())) as run:
        summary = summarize(run)
    assert (summary.partial, summary.requests, summary.cost is not None) == (True, 2000, has_costs)
    assert any("has no costs" in each for each in summary.warnings) != has_costs
