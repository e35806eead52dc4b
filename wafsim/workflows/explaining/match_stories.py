"""How each rule came to match one request. The run says *what* matched, and the tracer *how*."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wafsim.analysis.excerpts import Masking
from wafsim.analysis.request_record import RequestRecord, rule_info
from wafsim.analysis.value_views import ValueView, holds_secret, view_of_hit, view_of_trace
from wafsim.model.display import MASK, printable
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Hit, Outcome
from wafsim.model.rule_trace import LinkTrace, RuleTrace, ValueTrace
from wafsim.runs.run import Run
from wafsim.seclang.macros import split_macros
from wafsim.seclang.syntax import Target, to_bytes
from wafsim.workflows.stored.definitions import Definitions, tx_assignments
from wafsim.workflows.stored.retracing import retraced

MAX_VALUES_SHOWN = 10

_ARGUMENT_SHOWN = 200
# These hold what rules copied from elsewhere.
_SECOND_HAND = re.compile(rb"(?:TX|MATCHED_VARS?|ENV|IP|SESSION|USER|GLOBAL|RESOURCE)(?::|$)")
_COUNTER = re.compile(rb"TX:.*(?:SCORE|LEVEL)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class LinkStory:
    """`argument` has its macros expanded. `values_left_out` matched too, or only passed this link
    to no effect on the next.
    """

    operator: str | None
    argument: str | None
    values: list[ValueView]
    values_left_out: int = 0


@dataclass(frozen=True, slots=True)
class MatchStory:
    """Unless `traced`, the one link is what the run recorded. `reason` is a validator's."""

    rule: str
    file: str
    line: int
    phase: int
    message: str
    sums_score: bool
    blocks: bool
    score: int | None
    evidence: str
    traced: bool
    links: list[LinkStory]
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Retrace:
    """`outcome` is None if there is none to go by, and then `obstacle` may say why."""

    exchange: Exchange | None
    outcome: Outcome | None = None
    obstacle: str | None = None
    traces: dict[str, RuleTrace] = field(default_factory=dict)


def retrace(run: Run, definitions: Definitions | None, numbers: Sequence[int]) -> list[Retrace]:
    exchanges = list(map(run.exchange, numbers))
    if definitions is None:
        return list(map(Retrace, exchanges))
    try:
        outcomes = iter(list(retraced(run, [each for each in exchanges if each])))
    except WafsimError as error:
        obstacle = f"the native engine cannot run these rules ({error.cause})"
        return [Retrace(each, obstacle=obstacle) for each in exchanges]
    return [
        _retrace(each, next(outcomes))
        if each
        else Retrace(None, obstacle="its bytes were not kept")
        for each in exchanges
    ]


def _retrace(exchange: Exchange, outcome: Outcome) -> Retrace:
    if outcome.status != "finished":
        return Retrace(exchange, obstacle=f"it did not finish in the tracer ({outcome.failure})")
    return Retrace(exchange, outcome, traces={trace.rule: trace for trace in outcome.traces})


class Stories:
    def __init__(
        self,
        run: Run,
        definitions: Definitions | None,
        record: RequestRecord,
        again: Retrace,
        masking: Masking,
    ) -> None:
        self._run, self._record, self._again, self._masking = run, record, again, masking
        self._definitions = definitions
        self._tainted: set[str] = set()
        self._follow_secrets()

    def of(self, rule: str) -> MatchStory:
        info, trace = rule_info(self._run, rule), self._again.traces.get(rule)
        links, reason = (list(self._traced(trace)), None) if trace else self._recorded(rule)
        score = self._record.scores.get(rule)
        return MatchStory(
            rule,
            info.file,
            info.line,
            info.phase,
            info.message,
            info.sums_score,
            info.blocks,
            trace.score if trace and score is None else score,
            self._record.evidence.get(rule, "recorded"),
            trace is not None,
            links,
            reason,
        )

    def _traced(self, trace: RuleTrace) -> Iterator[LinkStory]:
        saw_secret = False
        for place, link in enumerate(trace.links):
            causes = set(trace.causes)
            values = [v for v in link.values if place != trace.cause_link or v.variable in causes]
            views = [
                view_of_trace(each, self._masking, self._is_tainted(each.variable, saw_secret))
                for each in values[:MAX_VALUES_SHOWN]
            ]
            argument = self._argument(trace.rule, place, link, saw_secret)
            yield LinkStory(link.operator or None, argument, views, len(link.values) - len(views))
            saw_secret |= any(map(self._is_secret, values))

    def _argument(self, rule: str, place: int, link: LinkTrace, saw_secret: bool) -> str | None:
        effective = self._definitions and self._definitions.rules.get(rule)
        operator = effective.links[place].operator if effective else None
        if operator and any(self._leaks(name, saw_secret) for name in _macros(operator.argument)):
            return MASK
        shown = printable(link.argument[:_ARGUMENT_SHOWN])
        # A run puts a number before the name of each data file.
        shown = re.sub(r"(?<!\S)\d+-", "", shown) if link.operator.endswith("FromFile") else shown
        return shown + "..." * (len(link.argument) > _ARGUMENT_SHOWN) or None

    def _recorded(self, rule: str) -> tuple[list[LinkStory], str | None]:
        rows = self._run.query(
            "SELECT variable, value, span_start, span_end FROM hits WHERE request = ? AND rule = ?"
            " ORDER BY rowid",
            (self._record.number, rule),
        )
        hits = [
            Hit(name, value or b"", None if a is None else (a, b)) for name, value, a, b in rows
        ]
        reason = None
        if self._run.facts.engine.name == "openapi" and hits[1:]:
            hits, reason = hits[:1], printable(hits[1].value)
        views = [view_of_hit(hit, self._masking, *self._origin(hit.variable)) for hit in hits]
        return [LinkStory(None, None, views)] if views else [], reason

    def _origin(self, variable: bytes) -> tuple[bytes | None, bool]:
        """The text that a recorded value may be a piece of, and whether to hide it unseen."""
        exchange = self._again.exchange
        if variable in (b"uri", b"REQUEST_URI", b"REQUEST_URI_RAW", b"REQUEST_LINE"):
            sql = "SELECT uri FROM requests WHERE number = ?"
            return self._run.value(sql, (self._record.number,)), False
        if variable in (b"", b"body", b"REQUEST_BODY"):
            # A script that names no part may have made the value from any.
            is_unknown = exchange is None or not variable
            return (
                exchange.body if exchange else None,
                is_unknown and not self._masking.show_secrets,
            )
        return None, self._is_tainted(variable, saw_secret=True)

    def _is_secret(self, value: ValueTrace) -> bool:
        is_copy = self._is_tainted(value.variable, saw_secret=False)
        return is_copy or holds_secret(self._masking, value.variable, value.original)

    def _is_tainted(self, variable: bytes, saw_secret: bool) -> bool:
        if self._masking.show_secrets:
            return False
        if variable.startswith(b"XML"):
            # Its text comes without the names of its elements.
            exchange = self._again.exchange
            return exchange is None or self._masking.has_secret_field(exchange.body)
        if not _SECOND_HAND.match(variable):
            return variable == b"FULL_REQUEST"
        name = variable.decode("utf-8", "surrogateescape").lower()
        is_copy = any(name.startswith(f"tx:{key}") for key in self._tainted)
        return is_copy or (saw_secret and not _COUNTER.match(variable))

    def _leaks(self, variable: bytes, saw_secret: bool) -> bool:
        """Whether a macro's value can hold a secret. A setting such as allowed_methods cannot."""
        is_capture = re.fullmatch(rb"TX:\d|MATCHED_VARS?(?::.*)?", variable) is not None
        exchange = self._again.exchange or Exchange(b"", b"")
        whole = exchange.body if b"BODY" in variable else exchange.uri
        is_whole = re.fullmatch(rb"QUERY_STRING|REQUEST_(?:BODY|LINE|URI.*)", variable) is not None
        return holds_secret(self._masking, variable, whole if is_whole else b"") or (
            self._is_tainted(variable, saw_secret and is_capture)
        )

    def _follow_secrets(self) -> None:
        """Notes the starts of the `TX` keys to which a rule may have copied a secret."""
        rules = self._definitions.rules if self._definitions else {}
        for rule, effective in sorted(rules.items(), key=lambda item: item[1].phase):
            trace = self._again.traces.get(rule)
            saw_secret = trace is not None and any(
                self._is_secret(each) for link in trace.links for each in link.values
            )
            for key, value in tx_assignments(effective):
                if any(self._leaks(name, saw_secret) for name in _macros(value)):
                    self._tainted.add(key.partition("%{")[0])


def _macros(text: str) -> list[bytes]:
    return [to_bytes(each.name) for each in split_macros(text) if isinstance(each, Target)]
