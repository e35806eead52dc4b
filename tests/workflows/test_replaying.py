from tests.support import write_rules, write_trace
from wafsim.analysis.requests import count_requests
from wafsim.engines.protocol import EngineOptions
from wafsim.replay.driver import ReplayOptions
from wafsim.traffic import ReadOptions, Source
from wafsim.workflows.replaying import ReplayJob, run_replay


def test_scripts_that_always_fail_end_neither_seclang_nor_a_comparison(tmp_path):
    write_rules(tmp_path / "s.lua", 'function main() return string.rep("x", 2^30) end')
    rules = write_rules(tmp_path / "r.conf", 'SecRuleScript s.lua "id:1,phase:2,deny"')
    rival = write_rules(tmp_path / "waf.lua", 'ngx.say(ngx.var.none .. "")')
    sources = [Source(str(write_trace(tmp_path / "t.jsonl", "/")))]
    options = EngineOptions((str(rules),)), ReplayOptions(False), ReadOptions()
    runs = run_replay(ReplayJob(sources, ["native"], *options, versus=[str(rival)]))
    assert [count_requests(run).unfinished for run in runs] == [1, 1]
