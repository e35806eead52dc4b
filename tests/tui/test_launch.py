"""The real command, in a pseudo-terminal."""

import re
import signal
import sys

import pytest

from tests.support import wafsim, write_rules, write_trace
from tests.tui.runs import HOSTILE_SHOWN, hostile_run
from tests.tui.terminal import Terminal
from wafsim import open_run

LEAVES_THE_SCREEN = b"\x1b[?1049l"


def test_the_demo_from_start_to_editor_and_out(tmp_path):
    editor = f"{sys.executable} -c \"import sys; open(sys.argv[1], 'a').write('# ' + input('? '))\""
    env = {"TMPDIR": str(tmp_path), "EDITOR": editor}
    with Terminal("demo", "--tui", "--engine", "native", env=env) as terminal:
        terminal.wait_for("f Fix")
        terminal.press(b"\xff")
        terminal.press("enter")
        terminal.wait_for("Why")
        terminal.press("e")
        terminal.wait_for(lambda _: terminal.received.endswith(b"? "))
        terminal.press("edited\r")
        terminal.wait_for("has changed")
        assert any("# edited" in path.read_text() for path in tmp_path.rglob("rules/*.conf"))
        terminal.press("escape")
        terminal.wait_for("outside rules")
        terminal.press("q")
        assert terminal.finish() == 0
    assert terminal.received.rindex(LEAVES_THE_SCREEN) > terminal.received.rindex(b"outside rules")
    assert not list(tmp_path.iterdir())


def test_traffic_cannot_steer_the_terminal_and_no_color_is_heeded(tmp_path):
    with Terminal("tui", hostile_run(tmp_path / "run"), env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for(HOSTILE_SHOWN)
        terminal.press("3")
        terminal.wait_for("/" + HOSTILE_SHOWN[:30])
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.finish() == 130
    assert b"\x1b]0;t" not in terminal.received
    assert LEAVES_THE_SCREEN in terminal.received
    assert not re.search(rb"\x1b\[(?:\d+;)*(?:[34][1-8]|9[1-7])[;m]", terminal.received)


def test_a_replay_whose_terminal_is_gone_saves_what_it_has(tmp_path):
    trace = write_trace(tmp_path / "trace.jsonl", *["/?a=b"] * 100_000)
    options = "--engine", "native", "--budget", "all", "--out", tmp_path / "run"
    with Terminal("tui", trace, *options) as terminal:
        terminal.wait_for(" requests, ")
        terminal.hang_up()
        terminal.finish()
    with open_run(tmp_path / "run") as result:
        summary = result.summary()
    assert summary["partial"]
    assert 0 < summary["requests"] < 100_000


def test_rules_that_do_not_load_end_it_with_one_message(tmp_path):
    rules, trace = (
        write_rules(tmp_path / "a.conf", "SecNonsense\n"),
        write_trace(tmp_path / "t", "/"),
    )
    with Terminal("tui", trace, "--rules", rules) as terminal:
        assert terminal.finish() == 2
    last_words = terminal.received.rpartition(LEAVES_THE_SCREEN)[2].decode()
    assert f"wafsim: {rules}:1: " in last_words
    assert last_words.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tui", "RUN"], "the TUI needs a terminal"),
        (["demo", "--tui"], "the TUI needs a terminal"),
        (["tui", "gone.wafsim"], "gone.wafsim: no such run file"),
        (["tui", "RUN", "--paranoia", "2"], "--paranoia is for a replay"),
    ],
)
def test_what_is_refused(shop, arguments, message):
    done = wafsim(*(shop if each == "RUN" else each for each in arguments))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_keys_that_arrive_together_act_in_turn(shop):
    with Terminal("tui", shop) as terminal:
        terminal.wait_for("SQL injection")
        terminal.press("/sql")
        terminal.wait_for("1 rule: ")
        terminal.press("escape")
        terminal.wait_for("6 rules")
        terminal.press(":script")
        terminal.wait_for("▸Rule 12 Script tag")
        terminal.press("\r\r")
        terminal.wait_for("Rule 12: Script tag")
        terminal.press("?")
        terminal.wait_for("Help ─")
        terminal.press("\x03")
        assert terminal.finish() == 0
