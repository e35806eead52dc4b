"""Runs whose requests and matches are given, so that each group can be checked by hand."""

from wafsim.analysis.summary import group_matches
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange, Response
from wafsim.model.outcome import Hit, Match, Outcome
from wafsim.model.rules import EngineInfo, LoadedRules, RuleInfo
from wafsim.runs.facts import Facts, Host
from wafsim.runs.recorder import Recorder

_ENGINE = EngineInfo("given", "1")
_RULES = (
    *(RuleInfo(name, phase=2, source="setvar") for name in ("sql", "xss")),
    RuleInfo("strict", phase=2, tags=("paranoia-level/2",), source="setvar"),
    RuleInfo("note", phase=2),
    RuleInfo("chain", phase=2, source="SecRule A x chain\n  SecRule B y setvar"),
    RuleInfo("absent", phase=2, source='SecRule &ARGS:id "@eq 0"'),
    RuleInfo("deny", phase=1, blocks=True),
    RuleInfo("leak", phase=4),
    RuleInfo("sum", phase=2, blocks=True, sums_score=True),
    RuleInfo("sum-out", phase=4, blocks=True, sums_score=True),
)


def match(rule="sql", *variables, value="select", span=None, score=5, evidence="recorded"):
    hits = tuple(Hit(each.encode(), value.encode(), span) for each in variables or ["ARGS:q"])
    return Match(rule, True, hits, score, evidence)


def request(*matches, by="sum", uri="/search", method="GET", status=200, total=None, **fields):
    """`by` is the rule that blocks it, if it has matches."""
    by = by if matches else None
    if by and by not in (each.rule for each in matches):
        matches = (*matches, Match(by))
    response = status and Response(status)
    exchange = Exchange(method.encode(), uri.encode(), response=response, **fields)
    outcome = Outcome(blocked=bool(by), blocking_rule=by, matches=matches, inbound_score=total)
    return exchange, outcome


def run_of(*requests):
    recorder = Recorder(LoadedRules(_ENGINE, _RULES))
    for number, (exchange, outcome) in enumerate(requests, 1):
        exchange.id = str(number)
        recorder.add([exchange], [outcome], Totals())
    return recorder.finish(Facts("0", 0.0, _ENGINE, Host.current(), timed=False))


def groups_of(*requests, show_secrets=False):
    run = run_of(*requests)
    try:
        return group_matches(run, show_secrets)
    finally:
        run.close()
