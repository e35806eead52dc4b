"""Whole jobs. The native engine's costs are counted, not timed, so every decision repeats."""

from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import SETTINGS, get, open_engine, outcomes
from tests.support import write_rules, write_trace
from tests.workflows.optimizing.support import compiled_text
from wafsim.analysis.capacity.machine import MachineOptions
from wafsim.analysis.paired_costs import CostChange
from wafsim.analysis.significance import Estimate
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.replay.driver import ReplayOptions
from wafsim.traffic import Source
from wafsim.workflows.optimizing import bench, search
from wafsim.workflows.optimizing.compiler.dropping import without
from wafsim.workflows.optimizing.compiler.program import Rewritten
from wafsim.workflows.optimizing.compiler.rewrites import Rewrite
from wafsim.workflows.optimizing.job import OptimizeJob, run_optimize
from wafsim.workflows.optimizing.report import UNPROVEN

RULES = f"""{SETTINGS}SecAuditLog audit.log
SecAction "id:1,phase:1,pass,nolog,setvar:tx.debug=0"
SecRule TX:debug "@eq 1" "id:2,phase:1,deny,log"
SecRule REQUEST_URI|REQUEST_COOKIES "@pmFromFile words.data" "id:3,phase:2,deny,log"
SecRule ARGS "@contains <?php" "id:4,phase:2,deny,log,tag:language-php"
SecRule ARGS "@contains java.lang" "id:5,phase:2,deny,log,tag:language-java"
"""
COOKIE = [["Cookie", "token=" + "ab12" * 50]]
TRAFFIC = (
    {"uri": "/shop?q=shirts", "headers": COOKIE},
    {"uri": "/a.css"},
    {"id": "probe", "uri": "/secret.png"},
    {"id": "java", "uri": "/shop?q=java.lang"},
)


@pytest.fixture
def job(tmp_path):
    (tmp_path / "words.data").write_text("secret\n")
    rules = EngineOptions((str(write_rules(tmp_path / "rules.conf", RULES)),))
    sources = [Source(str(write_trace(tmp_path / "t.jsonl", *TRAFFIC)))]
    options, out = ReplayOptions(jobs=1), tmp_path / "out.conf"
    machine = MachineOptions("t2.medium")
    return OptimizeJob(sources, rules, "native", options, out=out, machine=machine)


@pytest.fixture
def saving(monkeypatch):
    """Every timing finds this share, give or take 1%."""

    def of(share):
        cost = CostChange(1000, 1000 * (1 - share), Estimate(-share, 0.005, 30))
        monkeypatch.setattr(bench.Bench, "_time", lambda *_, **__: bench.Timed(cost, 1))

    return of


def statuses(report):
    return {each.name: each.status for each in report.changes if each.status != "idle"}


def test_a_kept_change_is_written_with_its_saving_and_what_it_assumes(job, tmp_path):
    report = run_optimize(replace(job, skip=["empty"])).report
    text = job.out.read_text()
    assert statuses(report) == {"constants": "kept", "empty": "skipped"}
    assert (report.basis, report.settings, report.rules_after) == ("modeled", {"tx.debug": "0"}, 4)
    assert 0 < report.total.saving.low < report.total.saving.share < report.total.saving.high < 1
    assert report.capacity.hardware == "t2.medium"
    assert report.capacity.after_rps > report.capacity.before_rps
    assert all(each in text for each in ("tx.debug is 0", "SecAuditLog audit.log", "Rules: 2"))
    assert ("id:2," in text, (tmp_path / "rules.conf").read_text()) == (False, RULES)
    assert not (tmp_path / "audit.log").exists()


def test_a_change_without_a_clear_saving_is_left_out(job, saving):
    saving(0.005)
    report = run_optimize(replace(job, skip=["empty"])).report
    assert (statuses(report)["constants"], report.total) == ("no-saving", None)
    assert "id:2," in job.out.read_text()


def test_a_rewrite_that_changes_a_verdict_is_left_out_whatever_it_saves(job, saving, monkeypatch):
    def faulty(program, _):
        return Rewritten(without(program, [program.places["3"]]), ("3",), ())

    saving(0.5)
    monkeypatch.setattr(search, "REWRITES", [Rewrite("faulty", "Drop a rule", faulty)])
    (change,) = run_optimize(job).report.changes
    (example,) = change.examples
    assert (change.status, change.verdicts_changed) == ("changes-verdicts", 1)
    assert (example.id, example.before, example.after) == ("probe", ["3", "blocked"], [])


def test_trade_offs_say_what_they_give_up_and_spare_what_the_traffic_needs(job, saving):
    needs.libmodsecurity()
    saving(0.2)
    asked = replace(job, engine="auto", allow_tradeoffs=True, skip=["constants", "empty"])
    report = run_optimize(asked).report
    offers = {each.name: each for each in report.changes if each.kind == "trade-off"}
    assert {name: each.status for name, each in offers.items()} == {
        "opaque:REQUEST_COOKIES:token": "kept",
        "technology:php": "kept",
        "technology:java": "changes-verdicts",
        "static": "kept",
    }
    assert all(each.gives_up for each in offers.values())
    assert (report.same_verdict, report.notes[0]) == (None, UNPROVEN)
    assert "confirms the verdicts of 4 requests" in report.notes[1]
    requests = [
        get(b"/secret.css"),
        get(b"/secret.png"),
        get(b"/index.php/secret.css"),
        get(b"/", (b"Cookie", b"token=secret")),
        get(b"/", (b"Cookie", b"other=secret")),
    ]
    engine = open_engine(f"Include {job.out}", engine="modsecurity")
    blocked = [each.blocked for each in outcomes(engine, requests)]
    assert blocked == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"skip": ["nonsense"]}, "--skip takes unreachable"),
        ({"skip": ["tags:xss"]}, "--skip takes unreachable"),
        ({"runs": ["cobol"]}, "--runs takes php"),
        ({"engine": "luajit"}, "compiles SecLang"),
        ({"machine": MachineOptions("abacus")}, "abacus"),
    ],
)
def test_a_wrong_name_is_refused(job, fields, message):
    with pytest.raises(WafsimError, match=message):
        run_optimize(replace(job, **fields))


@pytest.mark.parametrize("name", ["rules.conf", "words.data", "t.jsonl"])
def test_the_output_never_replaces_an_input(job, tmp_path, name):
    before = (tmp_path / name).read_bytes()
    with pytest.raises(WafsimError, match="input"):
        run_optimize(replace(job, out=tmp_path / name))
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("dialect", "more", "message"),
    [
        ("v2", "<Location /admin>\nSecRuleRemoveById 3\n</Location>", ":11: .* <Location>"),
        ("v2", "<IfModule php_module>\nSecRuleRemoveById 3\n</IfModule>", ":11: .* <IfModule>"),
        ("v2", "<IfDefine !TEST>\nSecRuleRemoveById 3\n</IfDefine>", ":11: .* <IfDefine>"),
        ("v2", "<IfVersion > 2.4.10>\nSecRuleRemoveById 3\n</IfVersion>", ":11: .* <IfVersion>"),
        ("v2", 'SecAction "id:9,phase:1,setvar:tx.debug=${DEBUG}"', ":10: .* environment"),
        ("v3", "SecRemoteRules key https://rules.example/all", ":10: .* remote rules"),
        ("v3", 'SecRule ARGS|!ARGS:\'a\' "@rx a" "id:9"', ":10: .* single quotes"),
        ("v3", "SecAction \"id:9,setvar:'tx.debug =1'\"", ":10: .* blank"),
        ("v3", 'SecAction "id:9,expirevar:ip.n=5,deny"', ":10: .* past expirevar"),
        ("v3", 'SecAction "id:9,rev:2"', ":10: .* past rev"),
        ("v3", "SecRuleRemoveByTag other language-php", ":10: .* one text"),
    ],
)
def test_what_a_server_may_read_otherwise_is_refused(job, tmp_path, dialect, more, message):
    write_rules(tmp_path / "rules.conf", RULES + more)
    with pytest.raises(WafsimError, match=message):
        run_optimize(replace(job, rules=replace(job.rules, dialect=dialect)))


def test_sections_and_names_that_are_certain_are_resolved(tmp_path):
    text = """Define LEVEL 2
SecAuditLog ${LOGS}/audit.log
<IfModule security2_module>
<IfVersion >= 2.4>
<IfDefine LEVEL>
SecAction "id:1,phase:1,pass,nolog,setvar:tx.level=${LEVEL}"
</IfDefine>
</IfVersion>
</IfModule>
"""
    generated, _ = compiled_text(text, "v2")
    assert ("tx.level=2" in generated, "${LOGS}" in generated, "<If" in generated) == (
        *(True, True, False),
    )


@pytest.mark.parametrize("rules", ["", "*.conf", "main.load"])
def test_the_output_is_not_put_where_the_original_would_load_it(job, tmp_path, rules):
    write_rules(tmp_path / "main.load", "Include *.conf\n")
    with pytest.raises(WafsimError, match="would load this too"):
        run_optimize(replace(job, rules=EngineOptions((str(tmp_path / rules),))))


def test_data_files_in_a_folder_with_a_blank_need_the_output_beside_them(job, tmp_path, saving):
    saving(0.2)
    (folder := tmp_path / "my rules").mkdir()
    for name in ("rules.conf", "words.data"):
        (tmp_path / name).rename(folder / name)
    job = replace(job, rules=EngineOptions((str(folder / "rules.conf"),)), skip=["empty"])
    with pytest.raises(WafsimError, match="write the output beside it"):
        run_optimize(job)
    assert run_optimize(replace(job, out=folder / "out.conf")).report.rules_after == 4
