"""Which requests of two runs are the same, and whose verdicts changed."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.small_runs import SCORING, edited, request, run_of
from wafsim.analysis.pairing import Overlap, Pairing
from wafsim.analysis.verdict_changes import verdict_changes
from wafsim.model.exchange import Provenance
from wafsim.model.outcome import Outcome

LOWER = edited(SCORING, "tx.limit=5", "tx.limit=3")
ATTACK, HARMLESS = b"q=union select", b"q=onion lettuc"


def changes(before, after):
    return [(each.id, each.change, each.rules) for each in verdict_changes(before, after)]


def overlap(before, after):
    with Pairing(before, after) as pairing:
        return pairing.overlap


def test_the_rules_responsible_are_those_that_scored_and_not_the_one_that_sums():
    traffic = "/", "/?a=odd+note", "/?a=union+select"
    strict, lax = run_of(LOWER, *traffic), run_of(SCORING, *traffic)
    assert changes(lax, strict) == [("2", "newly_blocked", ["12"])]
    assert changes(strict, lax) == [("2", "newly_allowed", ["12"])]


def test_a_rule_that_matched_in_both_runs_gives_way_to_one_that_is_new():
    more = edited(SCORING, '"id:13,phase:2,pass', '"id:16,phase:2,pass,setvar:tx.anomaly_score=+2')
    uri = "/?a=odd+note"
    assert changes(run_of(SCORING, uri), run_of(more, uri)) == [("1", "newly_blocked", ["16"])]


def test_secrets_are_masked_unless_asked_for():
    runs = [run_of(rules, "/?a=odd&token=hunter2") for rules in (SCORING, LOWER)]
    assert next(verdict_changes(*runs)).uri == "/?a=odd&token=***"
    assert next(verdict_changes(*runs, show_secrets=True)).uri.endswith("hunter2")


def test_a_change_on_an_assumed_part_says_so():
    guessed = request("/", method="PUT", provenance=Provenance(assumed=frozenset({"method"})))
    runs = [run_of(r, guessed) for r in (edited(SCORING, "GET POST", "GET PUT"), SCORING)]
    assert [each.on_assumptions for each in verdict_changes(*runs)] == [True]


def test_a_request_that_did_not_finish_has_no_change_of_verdict():
    stuck = run_of(SCORING, "/?a=union+select", change=lambda _: Outcome("timeout", failure="x"))
    done = run_of(SCORING, "/?a=union+select")
    assert changes(done, stuck) == changes(stuck, done) == []
    with Pairing(done, stuck) as pairing:
        assert pairing.finished_in_one() == 1


def test_other_requests_under_the_same_ids_are_not_paired():
    before, after = run_of(SCORING, "/a", "/b"), run_of(SCORING, "/?a=union+select", "/c", "/a")
    assert changes(before, after) == []
    assert overlap(before, after) == Overlap(1, 1, 2, in_order=False)


def test_a_partial_run_is_paired_as_far_as_it_goes():
    before, after = run_of(SCORING, "/", "/?a=odd", "/?b=odd"), run_of(LOWER, "/", "/?a=odd")
    assert changes(before, after) == [("2", "newly_blocked", ["12"])]
    assert overlap(before, after) == Overlap(2, 1, 0, in_order=True)


def test_bodies_of_one_size_that_changed_places_are_not_taken_for_each_other():
    one, other = request("/", ATTACK), request("/", HARMLESS)
    before, after = run_of(SCORING, one, other), run_of(SCORING, other, one)
    assert changes(before, after) == []
    assert overlap(before, after).is_whole


def test_kept_bytes_that_differ_forbid_a_pair():
    before, after = (
        run_of(SCORING, request("/", body, id="same"), timed=True) for body in (ATTACK, HARMLESS)
    )
    assert overlap(before, after).paired == 0


def test_names_tell_requests_of_one_shape_apart():
    before = run_of(SCORING, request("/", ATTACK, id="a"))
    assert changes(before, run_of(SCORING, request("/", HARMLESS, id="b"))) == []


POOL = [
    *map(request, ("/", "/?a=odd", "/?a=odd&b=odd", "/?a=note", "/?a=union+select")),
    *(request("/", body) for body in (ATTACK, HARMLESS)),
    request("/", b"q=odd lettuces"),
]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(POOL), min_size=1, max_size=8), st.randoms(), st.booleans())
def test_the_order_of_the_traffic_does_not_matter(traffic, random, are_named):
    if are_named:
        traffic = [replace(each, id=f"r{n}") for n, each in enumerate(traffic)]
    shuffled = random.sample(traffic, len(traffic))
    before = run_of(SCORING, *traffic)
    assert changes(before, run_of(SCORING, *shuffled)) == []
    expected, found = (
        sorted((each.change, each.uri) for each in verdict_changes(before, run_of(LOWER, *order)))
        for order in (traffic, shuffled)
    )
    assert found == expected
