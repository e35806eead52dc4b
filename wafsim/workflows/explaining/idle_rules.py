"""Why a rule never ran, or had nothing to look at, as sentences."""

from collections.abc import Iterator

from wafsim.analysis.caveats import rules_without_input
from wafsim.model.display import counted
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run
from wafsim.workflows.stored.definitions import Definitions, switches_off, tx_read_by

_RULES_NAMED = 3
_REQUEST_BODY_PHASE = 2
_RESPONSE_BODY_PHASE = 4


def why_idle(run: Run, definitions: Definitions | None, info: RuleInfo) -> list[str]:
    """Empty for a rule that ran on something."""
    if info.not_evaluated:
        return [f"It was not evaluated: {info.not_evaluated}."]
    evaluations = run.value("SELECT evaluations FROM rules WHERE id = ?", (info.id,))
    reasons = []
    if info.id in rules_without_input(run):
        reasons.append(f"It reads only what this traffic lacks: {', '.join(info.parts)}.")
    if evaluations or run.totals.matches.get(info.id):
        return reasons
    is_certain = evaluations == 0 and not run.facts.sampling
    if definitions and info.id in definitions.rules:
        reasons += _obstacles(run, definitions, info, is_certain)
    which = "request of the sample" if run.facts.sampling else "request"
    return reasons or [f"No {which} reached it."] * (evaluations == 0)


def _obstacles(
    run: Run, definitions: Definitions, info: RuleInfo, is_certain: bool
) -> Iterator[str]:
    """Unless it `is_certain` that the rule never ran, only what holds for all requests counts."""
    settings, matches = definitions.ruleset.settings, run.totals.matches
    requests, blocked = next(run.query("SELECT count(*), total(blocked) FROM requests"))
    if settings.rule_engine == "Off":
        yield "SecRuleEngine is Off."
        return
    guards = [rule for rule in definitions.rules if rule in definitions.guards[info.id]]
    removers = [
        rule
        for rule, each in definitions.rules.items()
        if matches.get(rule) and switches_off(each, definitions.rules[info.id], wholly=True)
    ]
    least = 1 if is_certain else requests
    for verb, rules in (("skipped it", guards), ("switched it off", removers)):
        for rule in [each for each in rules if matches.get(each, 0) >= least][:_RULES_NAMED]:
            share = f"{matches[rule]:,} of {counted(requests, 'request')}"
            yield f"Rule {rule} {verb} in {share}{_condition(definitions, rule)}."
    for rule in [each for each in guards if each not in matches][-_RULES_NAMED:]:
        yield f"Rule {rule} may have skipped it{_condition(definitions, rule)}."
    if is_certain and settings.rule_engine == "On" and blocked == requests > 0:
        yield "Every request was blocked, and SecRuleEngine On stops one there."
    if is_certain and info.phase == _RESPONSE_BODY_PHASE and not settings.response_body_access:
        yield "SecResponseBodyAccess is Off."
    if is_certain and info.phase == _REQUEST_BODY_PHASE and not settings.request_body_access:
        yield "SecRequestBodyAccess is Off."


def _condition(definitions: Definitions, rule: str) -> str:
    aspects, values = definitions.aspects(rule), definitions.tx_settings()
    test = " ".join((*aspects["targets"][:1], aspects["operator"][0]))[:120]
    known = sorted(tx_read_by(definitions.rules[rule]) & values.keys())
    given = "".join(f", and tx.{key} is {values[key]}" for key in known if values[key].isdecimal())
    return f": it tests {test}{given}" if aspects["targets"] else ""
