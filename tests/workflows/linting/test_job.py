import pytest

from tests import needs
from tests.workflows.linting.support import UNTIMED
from wafsim.workflows.linting.job import LintJob, run_lint


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_the_starter_rules_are_clean(dialect):
    rules = [str(needs.PROJECT / "rules" / "seclang")]
    result = run_lint(LintJob(rules, dialect, acceptance=UNTIMED))
    assert (result.findings, result.notes, result.passed) == ([], [], True)


def test_the_core_rule_set_has_only_the_faults_that_are_added(tmp_path):
    (tmp_path / "after.conf").write_text("SecRuleRemoveById 942100 949110\n")
    rules = [str(needs.shared("rulesets/crs4.conf")), str(tmp_path / "after.conf")]
    (finding,) = run_lint(LintJob(rules, acceptance=UNTIMED)).findings
    assert (finding.kind, finding.rule) == ("exclusion-scoring-rule", "949110")
