from tests.replay.budget.fakes import run_on_budget
from tests.replay.budget.fakes import shop as shop_traffic
from tests.small_runs import request
from tests.tui.runs import saved
from tests.tui.support import LARGE, both_sizes, exploring


@both_sizes
def test_snapshots(shop, size):
    with exploring(shop, size) as tui:
        tui.press("3")
        tui.matches_snapshot("requests")
        tui.press("slash")
        tui.type("union")
        tui.press("enter")
        tui.matches_snapshot("request")


def test_a_sampled_run_says_what_is_of_the_sample(tmp_path):
    run_on_budget(shop_traffic(400), 0.05).save(tmp_path / "run")
    with exploring(tmp_path / "run", LARGE) as tui:
        tui.press("3")
        assert "SAMPLED · 400 requests" in tui.lines[0]
        assert "Costliest endpoints (estimated)" in tui.text
        assert "Slowest requests of the sample" in tui.text


def test_an_endpoint_opens_its_slowest_request(shop):
    with exploring(shop) as tui:
        tui.press("3")
        assert tui.line_with("/products/{id}").split()[-3:] == ["12", "GET", "/products/{id}"]
        tui.press("down", "enter")
        assert "Request union: GET /search" in tui.words


def test_blocked_requests_are_listed_and_explained(shop):
    with exploring(shop) as tui:
        tui.press("3", "b")
        assert sum(" blocked  " in line for line in tui.lines[2:]) == 3
        tui.press("enter")
        assert "Blocked by rule 99" in tui.text
        assert "the »union select« committee" in tui.text


def test_requests_that_share_an_id_are_told_apart(tmp_path):
    twins = [request(f"/{name}?q=union+select", id="same") for name in ("first", "second")]
    with exploring(saved(tmp_path / "run", requests=twins, timed=False)) as tui:
        tui.press("3")
        assert "This run has no costs." in tui.text
        tui.press("tab", "down", "enter")
        assert "Request same: GET /second" in tui.text


def test_an_unknown_id_gets_a_suggestion(shop):
    with exploring(shop) as tui:
        tui.press("3", "slash")
        tui.type("unio")
        tui.press("enter")
        assert "no request 'unio'; did you mean union?" in tui.text
