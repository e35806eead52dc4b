import pytest

from tests.support import summary_of, wafsim, write_rules, write_trace
from wafsim.workflows.bundled import DEMO_CAPTURE, STARTERS

RULES = 'SecRuleEngine On\nSecRule ARGS "@contains evil" "id:1,phase:2,deny"\n'


@pytest.fixture
def inputs(tmp_path):
    traffic = write_trace(
        tmp_path / "traffic.jsonl",
        {"uri": "/[bold]\x1b[31m/a?q=evil", "label": "benign"},
        {"uri": "/b?q=evil", "label": "benign"},
        {"uri": "/c?q=evil", "label": "benign"},
        {"uri": "/c?q=evil", "label": "attack", "id": "probe"},
    )
    return [traffic, "--rules", write_rules(tmp_path / "rules.conf", RULES)]


def test_the_written_files_do_what_the_report_says(tmp_path, inputs):
    out = tmp_path / "site.conf"
    result = summary_of("tune", *inputs, "--out", out)
    assert result["files"] == [str(out), str(tmp_path / "site-after.conf")]
    assert (result["before"]["benign_blocked"], result["after"]["benign_blocked"]) == (3, 2)
    assert [each["attacks"] for each in result["left_out"]] == [["probe"]]
    labels = summary_of("replay", "--rules", out, *inputs, "--rules", result["files"][1])["labels"]
    assert (labels["benign_blocked"], labels["attacks_blocked"]) == (2, 1)


def test_the_table_keeps_traffic_inert_and_nothing_is_written_unasked(tmp_path, inputs):
    done = wafsim("tune", *inputs, cwd=tmp_path)
    assert done.returncode == 0
    for expected in ("1 exclusion", "Left out", "/[bold]\\x1b[31m/a", "Nothing was written"):
        assert expected in done.stdout
    assert "\x1b" not in done.stdout
    assert len(list(tmp_path.iterdir())) == 2


def test_neither_file_replaces_an_input(tmp_path, inputs):
    rules = write_rules(tmp_path / "site-after.conf", RULES)
    for out in (rules, tmp_path / "site.conf"):
        done = wafsim("tune", inputs[0], "--rules", rules, "--out", out)
        assert (done.returncode, rules.read_text()) == (2, RULES)
        assert "one of the inputs" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rules", STARTERS["lua"]], "this is Lua"),
        (["--rules", STARTERS["seclang"], "--out", "-"], "two files"),
        (["--rules", STARTERS["seclang"], "--free-text", "password"], "such as ARGS:comment"),
        ([], "Missing option '--rules'"),
    ],
)
def test_bad_usage(arguments, cause):
    done = wafsim("tune", DEMO_CAPTURE, *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr
