import json
import stat

import pytest

from tests.needs import shared
from tests.support import summary_of, wafsim, write_rules, write_trace
from tests.traffic.support import LOG_LINE

NATIVE = ("--engine", "native")
LOGIN = {
    "method": "POST",
    "uri": "/login",
    "client": "203.0.113.7",
    "headers": [["Cookie", "sid=5e55a1b2c3; probe=attack"]],
    "label": "benign",
}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_selection_and_the_real_client_work_in_both_commands(tmp_path):
    rows = [
        {"uri": uri, "time": time, "headers": {"Host": host, "X-Real-IP": "192.0.2.1"}}
        for host in ("a.example", "b.example")
        for uri in ("/api/x", "/")
        for time in (0, 86400, 2 * 86400)
    ]
    trace = write_trace(tmp_path / "t", *rows)
    options = ["--host", "b.*", "--path", "/api", "--since", "1970-01-02", "--until", "1970-01-03"]
    options += ["--client-header", "X-Real-IP"]
    assert summary_of("convert", trace, *options, "--out", tmp_path / "o")["requests"] == 1
    assert [(row["id"], row["client"]) for row in lines(tmp_path / "o")] == [("8", "192.0.2.1")]
    rules = write_rules(tmp_path / "r", 'SecRule REMOTE_ADDR "@ipMatch 192.0.2.1" "id:1,deny"')
    found = summary_of("replay", trace, *options, "--rules", rules, *NATIVE, "--no-cost")
    assert (found["requests"], found["blocked"], found["inputs"][0]["left_out"]) == (1, 1, 11)
    assert "The selection left out 11 of 12 requests." in found["notes"]


def test_the_summary_says_what_a_log_cannot_show(tmp_path):
    (tmp_path / "access.log").write_bytes(LOG_LINE)
    found = summary_of("replay", tmp_path / "access.log", *NATIVE, "--no-cost")
    gaps = {row["part"]: row for row in found["not_recorded"]}
    assert set(gaps) == {"body", "header:cookie", "headers", "response.body"}
    assert "$http_cookie" in gaps["header:cookie"]["remedies"][0]
    for row in gaps.values():
        assert all(text in " ".join(found["notes"]) for text in (row["bias"], row["remedies"][0]))


def test_counts_and_skips_are_summed_over_many_files(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(7):
        (tmp_path / "in" / str(number)).write_text('{"method": "GET", "uri": "/"}\nbad\n')
    done = wafsim("convert", tmp_path / "in", "--out", tmp_path / "o")
    assert done.stderr.count("without any header") == 1
    assert "without any header: 7." in done.stderr
    assert "Skipped 7 records in 7 files: the line is not JSON" in done.stderr


def test_anonymizing_reports_the_verdicts_that_it_changed(tmp_path):
    trace = write_trace(tmp_path / "t", "/?q=attack", LOGIN)
    rules = write_rules(tmp_path / "r", 'SecRule ARGS|REQUEST_COOKIES "@streq attack" "id:1,deny"')
    command = "convert", trace, "--out", tmp_path / "o", "--anonymize", "--rules", rules, *NATIVE
    found = summary_of(*command)["verdicts"]
    assert (found["compared"], found["changed"], found["blocked_differently"]) == (2, 1, 1)
    [change] = found["changes"]
    assert (change["id"], change["before"]["rules"], change["after"]["rules"]) == ("2", ["1"], [])
    assert "2: POST /login: blocked (1), now passed" in wafsim(*command).stderr
    written = (tmp_path / "o").read_text()
    assert not any(secret in written for secret in ("203.0.113.7", "5e55a1b2c3"))
    assert lines(tmp_path / "o")[1]["label"] == "benign"
    assert stat.S_IMODE((tmp_path / "o").stat().st_mode) == 0o600


def test_only_a_key_makes_the_replacements_repeatable(tmp_path):
    trace, key = write_trace(tmp_path / "t", LOGIN).read_text(), tmp_path / "key"
    key.write_text("0123456789abcdef\n")

    def twice(*options):
        arguments = "convert", "-", "--out", "-", *options
        return {wafsim(*arguments, input=trace, is_fresh=True).stdout for _ in "12"}

    assert len(twice("--anonymize")) == 2
    [repeated] = twice("--anonymize-key", key)
    assert json.loads(repeated)["client"] != LOGIN["client"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rules", "r", "--out", "o"], "--rules checks what --anonymize changes"),
        (["--anonymize", "--rules", "r", "--out", "r"], "this is one of the inputs"),
        (["--anonymize-key", "r", "--out", "r"], "this is one of the inputs"),
        (["--anonymize-key", "short", "--out", "o"], "can be guessed"),
        (["--keylog", "short", "--out", "short"], "this is one of the inputs"),
        (["--anonymize", "--rules", "short", "--out", "o"], "short:1"),
    ],
)
def test_bad_usage_writes_nothing(tmp_path, options, cause):
    write_trace(tmp_path / "t", "/")
    write_rules(tmp_path / "r", 'SecRule ARGS "@streq a" "id:1,deny"')
    (tmp_path / "short").write_text("secret")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = wafsim("convert", "t", *options, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_real_capture_loses_its_secrets_and_keeps_its_sizes(tmp_path):
    capture = shared("recordings/pcap/ethernet.pcap")
    summary_of("convert", capture, "--out", tmp_path / "plain")
    summary_of("convert", capture, "--out", tmp_path / "safe", "--anonymize")
    plain, safe = lines(tmp_path / "plain"), lines(tmp_path / "safe")
    assert [len(json.dumps(row)) for row in safe] == [len(json.dumps(row)) for row in plain]
    headers = [pair for row in plain for pair in row["headers"] + row["response"]["headers"]]
    secrets = {f'"{row["client"]}"' for row in plain}
    secrets |= {value for name, value in headers if name in ("Authorization", "X-Forwarded-For")}
    secrets |= {value.split(";")[0] for name, value in headers if name.endswith("Cookie")}
    assert len(secrets) > 10
    assert not [secret for secret in secrets if secret in (tmp_path / "safe").read_text()]
    assert len({row["client"] for row in safe}) == len({row["client"] for row in plain})
