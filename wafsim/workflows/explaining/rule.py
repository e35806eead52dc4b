"""The job behind `wafsim explain --rule`. Field names are the keys of `--format json`."""

from dataclasses import dataclass
from itertools import accumulate

from wafsim._version import SCHEMA
from wafsim.analysis.caveats import repetition_notes
from wafsim.analysis.excerpts import Masking
from wafsim.analysis.lookup import unknown_rule
from wafsim.analysis.request_record import record_of
from wafsim.analysis.requests import name_request
from wafsim.analysis.rule_profile import (
    MatchCount,
    RuleTime,
    Slowest,
    count_matches,
    matched_requests,
    matches_by_variable,
    rule_time,
    slowest_requests,
)
from wafsim.analysis.sampled import sample_notes
from wafsim.model.display import printable
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.printer import format_statement
from wafsim.workflows.explaining.idle_rules import why_idle
from wafsim.workflows.explaining.match_stories import MatchStory, Stories, retrace
from wafsim.workflows.fixing.advice import Advice, advice_for
from wafsim.workflows.stored.definitions import Definitions, definitions_of, keeps_seclang
from wafsim.workflows.stored.files import lines_at
from wafsim.workflows.stored.rules import ran_seclang

MAX_TRACED = 200
MAX_TRACED_BYTES = 256 * 2**10

_EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    method: str
    uri: str
    label: str | None
    blocked: bool
    match: MatchStory


@dataclass(frozen=True, slots=True)
class Matches:
    """`requests` is None where the engine cannot see the rule match. `recorded` and the rest are of
    the matches that log, block or score, of which alone a run keeps details.
    """

    requests: int | None
    recorded: MatchCount
    traced: int
    variables: list[MatchCount]
    examples: list[Example]


@dataclass(frozen=True, slots=True)
class RuleExplanation:
    """`in_effect` has the aspects that directives elsewhere changed, as they then are."""

    schema: int
    rule: RuleInfo
    source: list[str]
    in_effect: dict[str, list[str]]
    evaluations: int | None
    idle: list[str]
    cost: RuleTime | None
    slowest: Slowest | None
    matches: Matches
    notes: list[str]
    advice: Advice
    is_sampled: bool = False


def explain_rule(run: Run, rule: str, most: int, show_secrets: bool = False) -> RuleExplanation:
    """`most` limits the slowest requests and the variables that matched."""
    definitions, info = definitions_of(run), run.rules.get(rule)
    if info is None:
        if definitions is None or rule not in definitions.switched_off:
            raise unknown_rule(run, rule)
        return _switched_off(run, definitions.switched_off[rule])
    matches = matches_of(
        run, definitions, rule, most, Masking(show_secrets, run.facts.secret_names)
    )
    cost = rule_time(run, rule)
    return RuleExplanation(
        SCHEMA,
        info,
        source_lines(run, info),
        definitions.updated_aspects(rule) if definitions and rule in definitions.rules else {},
        run.value("SELECT evaluations FROM rules WHERE id = ?", (rule,)),
        why_idle(run, definitions, info),
        cost,
        slowest_requests(run, rule, most, show_secrets) if cost else None,
        matches,
        _notes(run, matches),
        advice_for(run, rule, definitions),
        bool(run.facts.sampling),
    )


def _switched_off(run: Run, rule: EffectiveRule) -> RuleExplanation:
    """A run keeps the text of such a rule, but not its place."""
    source = format_statement(rule.rule, rule.dialect).strip()
    return RuleExplanation(
        SCHEMA,
        RuleInfo(rule.id, phase=rule.phase, message=rule.message, tags=rule.tags, source=source),
        list(map(printable, source.splitlines())),
        {},
        0,
        ["A SecRuleRemove directive switches it off."],
        None,
        None,
        Matches(0, MatchCount(None), 0, [], []),
        [],
        Advice(rule.id, no_fix="It is switched off already."),
    )


def source_lines(run: Run, info: RuleInfo) -> list[str]:
    if keeps_seclang(run) and info.source:
        lines = info.source.expandtabs(4).splitlines()
    else:
        lines = lines_at(run, info.file, info.line) or info.source.splitlines()
    return list(map(printable, lines))


def matches_of(
    run: Run, definitions: Definitions | None, rule: str, most: int, masking: Masking
) -> Matches:
    candidates = matched_requests(run, rule, MAX_TRACED if definitions else _EXAMPLES)
    sizes = accumulate(size for _, size in candidates)
    numbers = [
        number
        for place, ((number, _), size) in enumerate(zip(candidates, sizes, strict=True))
        if place < _EXAMPLES or size <= MAX_TRACED_BYTES
    ]
    retraces = dict(zip(numbers, retrace(run, definitions, numbers), strict=True))
    causes = {n: each.traces[rule].causes for n, each in retraces.items() if rule in each.traces}
    examples = []
    for number in numbers[: min(most, _EXAMPLES)]:
        record = record_of(run, number)
        story = Stories(run, definitions, record, retraces[number], masking).of(rule)
        request = name_request(run, number, masking.show_secrets)
        examples.append(Example(*request, record.label, record.blocked, story))
    variables = matches_by_variable(run, rule, causes, most)
    return Matches(
        run.totals.matches.get(rule), count_matches(run, rule), len(causes), variables, examples
    )


def _notes(run: Run, matches: Matches) -> list[str]:
    engine, notes = run.facts.engine, []
    if run.facts.partial:
        notes.append("This run is partial: it was interrupted.")
    if not run.facts.timed:
        notes.append("The run was made with --no-cost, so it has no times and no work counts.")
    elif not engine.times_rules:
        notes.append("This run has the times of whole requests only.")
    elif not engine.splits_rules:
        notes.append(f"The {engine.name} engine times a rule as a whole, without its steps.")
        notes += repetition_notes(run)
    notes += sample_notes(run.facts)
    untraced = matches.recorded.requests - matches.traced
    if untraced and ran_seclang(run):
        notes.append(
            f"For {untraced:,} of the matches, the variables are those that the run recorded, and "
            "not traced. They can be those of another link, or missing."
        )
    return notes
