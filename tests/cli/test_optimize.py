import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.engines.harness import SETTINGS, get, open_engine, outcomes
from tests.engines.scenarios.parts import rule
from tests.support import write_rules, write_trace
from wafsim.cli.optimize import optimize
from wafsim.model.errors import WafsimError
from wafsim.replay import paired

RULES = SETTINGS + rule(2, "ARGS", "@pmFromFile words.data", "deny,log")
RULES += "".join(rule(number, "TX:debug", "@eq 1", "deny") for number in range(10, 30))


def run(*arguments):
    given = list(map(str, arguments))
    done = CliRunner().invoke(optimize, given, standalone_mode=False, catch_exceptions=False)
    return done.return_value, done.stdout


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "rules").mkdir()
    (site / "rules/words.data").write_text("secret\n")
    write_rules(site / "rules/a.conf", RULES)
    given = (write_trace(site / "t.jsonl", "/?a=secret", "/?a=b"), "--rules", site / "rules")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paired, "_MOST_PASSES", 1)
        options = ("--engine", "native", "--jobs", 1, "--hardware", "t2.medium")
        return site, run(*given, "--out", site / "out.conf", *options)


@pytest.fixture
def checkout(generated, tmp_path, monkeypatch):
    """The same files in another place."""
    monkeypatch.chdir(shutil.copytree(generated[0], tmp_path / "copy"))


def check(*more):
    status, printed = run("--check", "--out", "out.conf", "--format", "json", *more)
    return status, json.loads(printed)["changes"]


def test_the_report_lists_each_change_and_the_total(generated):
    status, printed = generated[1]
    (row,) = (line for line in printed.splitlines() if line.startswith("Fold constant"))
    assert (status, row.split()[-1]) == (0, "kept")
    assert all(each in printed for each in ("modeled", "All together", "Requests/s", "It assumes"))


def test_the_file_moves_with_its_original(checkout):
    (outcome,) = outcomes(
        open_engine(f"Include {Path('out.conf').resolve()}"), [get(b"/?a=secret")]
    )
    assert "@pmFromFile rules/words.data" in Path("out.conf").read_text()
    assert outcome.blocked
    assert check() == check("t.jsonl", "--rules", "rules") == (0, [])


def test_other_line_ends_and_a_byte_order_mark_are_no_change(checkout):
    for file in map(Path, ("out.conf", "rules/a.conf")):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert check() == (0, [])


@pytest.mark.parametrize(
    ("file", "more", "change"),
    [
        ("rules/a.conf", "SecRuleRemoveById 2\n", "rules/a.conf has changed."),
        ("rules/words.data", "another\n", "rules/words.data has changed."),
        ("rules/b.conf", "SecRuleRemoveById 2\n", "rules/b.conf is new."),
        ("rules/a.conf", "SecNonsense\n", "The original no longer loads"),
        ("out.conf", "SecRuleRemoveById 2\n", "out.conf was edited"),
    ],
)
def test_the_check_fails_once_a_file_has_changed(checkout, file, more, change):
    with open(file, "a") as opened:
        opened.write(more)
    status, (found,) = check()
    assert (status, found.startswith(change)) == (1, True)


def test_the_check_fails_for_another_dialect_or_level(checkout):
    statuses = [check(*more)[0] for more in (["--dialect=v3"], ["--dialect=v2"], ["--paranoia=2"])]
    assert statuses == [0, 1, 1]


@pytest.mark.parametrize(("end", "cause"), [(300, "cut off"), (-9, "damaged")])
def test_a_file_that_is_cut_off_is_refused(checkout, end, cause):
    Path("out.conf").write_bytes(Path("out.conf").read_bytes()[:end])
    with pytest.raises(WafsimError, match=cause):
        check()
