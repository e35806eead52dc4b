import sys

import pytest

from tests.support import write_rules, write_trace
from tests.tui.runs import saved
from tests.tui.support import LARGE, both_sizes, exploring
from tests.workflows.fixing.test_influences import RULES as BY_TAG_RULES
from wafsim import replay_traffic


@both_sizes
def test_snapshot(shop, size):
    with exploring(shop, size) as tui:
        tui.press("enter")
        tui.matches_snapshot("rule")


def test_one_key_leads_from_the_top_rule_to_its_cause_and_fix(shop):
    with exploring(shop) as tui:
        tui.press("enter")
        assert "REQUEST_COOKIES:cart" in tui.words.partition("Why")[2].partition("Fix")[0]
        assert "Fix Leave REQUEST_COOKIES:cart out of rule 11" in tui.words
        assert "misses an attack there" in tui.words


def test_a_narrow_screen_has_the_figures_further_down(shop):
    with exploring(shop) as tui:
        tui.press("enter")
        assert "Variable" not in tui.text
        tui.press("pagedown")
        assert tui.line_with("REQUEST_COOKIES:cart").split()[-3:] == ["12", "19.2", "kB"]
        tui.resize(LARGE)
        assert tui.text.count("Its cost against the size of the request") == 1


def test_its_requests_open_and_escape_leads_back(shop):
    with exploring(shop, LARGE) as tui:
        tui.press("enter", "tab", "tab", "enter")
        assert "Request order: POST /orders" in tui.text
        tui.press("escape", "m")
        assert "Its matches" in tui.text
        tui.press("down", "enter")
        assert "Request union: GET /search?q=1+UNION+SELECT+2" in tui.text
        assert tui.line_with("t:lowercase").split(None, 1)[1] == "1 union select 2"
        tui.press("tab", "down", "enter")
        assert "Rule 99: Score too high" in tui.text
        tui.press("escape", "escape")
        assert "Rule 11: SQL injection" in tui.text
        tui.press("escape")
        assert "6 rules" in tui.text


def test_other_hardware_scales_the_rule_and_its_requests(shop):
    def times(tui):
        return [float(tui.line_with(words)[1:].split()[0]) for words in ("a request ·", "/orders")]

    with exploring(shop) as tui:
        tui.press("enter")
        own = times(tui)
        tui.do(tui.app.change, hardware="t2.medium")
        assert times(tui) == pytest.approx([each / 0.57 for each in own], rel=0.02)


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    rules = write_rules(folder / "-a b.conf", '# A comment\nSecRule ARGS "@rx a" "id:5"\n')
    trace = write_trace(folder / "trace.jsonl", "/?a=b")
    replay_traffic(trace, rules, engine="native", out=folder / "run.wafsim").close()
    return folder


def test_e_opens_the_editor_at_the_rule(on_disk, tmp_path, monkeypatch):
    (tmp_path / "vim").write_text(
        f"#!{sys.executable}\nimport sys\nopen(sys.argv[-1], 'a').write(f'# {{sys.argv[1:-1]}}')"
    )
    (tmp_path / "vim").chmod(0o700)
    with exploring(on_disk / "run.wafsim") as tui:
        monkeypatch.setenv("EDITOR", "no-such-editor")
        tui.press("slash", "5", "enter", "e")
        assert "'no-such-editor' is not found" in tui.notices[-1]
        monkeypatch.setenv("EDITOR", f"{tmp_path / 'vim'} -n")
        tui.press("e")
        assert (on_disk / "-a b.conf").read_text().endswith("# ['-n', '+2']")
        assert "Press r" in tui.notices[-1]


def test_e_says_so_when_the_file_is_gone(shop):
    with exploring(shop) as tui:
        tui.press("e")
        assert "the file of rule 11 is no longer there" in tui.notices[-1]


def test_reading_ahead_does_not_displace_a_rule_that_is_being_opened(shop):
    with exploring(shop) as tui:
        tui.lanes.held["rule"] = []
        tui.press("enter")
        tui.do(tui.app.stage.get_ready)
        tui.lanes.release("rule")
        tui.settle()
        assert "Rule 11: SQL injection" in tui.text


def test_a_narrow_pane_keeps_the_names_of_variables_whole(shop):
    with exploring(shop, (120, 34)) as tui:
        tui.press("enter")
        assert "│ REQUEST_COOKIES:cart " in tui.line_with("19.2 kB")


def test_an_indirect_cause_shows_at_both_ends(tmp_path):
    with exploring(saved(tmp_path / "run", BY_TAG_RULES, ["/shop?a=1"])) as tui:
        tui.do(tui.app.open_rule, "3")
        assert "Slows It ran ctl:ruleRemoveTargetByTag in every request." in tui.words
        tui.do(tui.app.open_rule, "4")
        assert "Also Rule 3 ran ctl:ruleRemoveTargetByTag" in tui.words
