"""What an engine made of one exchange."""

from dataclasses import dataclass
from typing import Literal, Self

from wafsim.model.exchange import Mark
from wafsim.model.noise import RuleTimes
from wafsim.model.rule_trace import RuleTrace

Status = Literal["finished", "timeout", "crashed", "error"]

MAX_HITS_PER_MATCH = 10
MAX_LIMITS_PER_REQUEST = 50
MAX_NAME_BYTES = 256
REGEX_LIMIT = "regex match limit"
_CONTEXT_BYTES = 100
_MATCHED_BYTES = 400


@dataclass(frozen=True, slots=True)
class Hit:
    """A value that made a rule match: an excerpt, after transformations, and the span in it."""

    variable: bytes
    value: bytes = b""
    span: tuple[int, int] | None = None

    @classmethod
    def excerpt(cls, variable: bytes, value: bytes, span: tuple[int, int] | None) -> Self:
        variable = variable[:MAX_NAME_BYTES]
        if span is None:
            return cls(variable, value[:_MATCHED_BYTES])
        start, end = span[0], min(span[1], span[0] + _MATCHED_BYTES)
        first = max(0, start - _CONTEXT_BYTES)
        return cls(variable, value[first : end + _CONTEXT_BYTES], (start - first, end - first))


@dataclass(frozen=True, slots=True)
class Match:
    """A rule that logged, blocked or added score.

    `evidence` is `recorded` unless the match rests on a part that the recording did not hold.
    """

    rule: str
    logs: bool = True
    hits: tuple[Hit, ...] = ()
    score: int | None = None
    evidence: Mark = "recorded"


@dataclass(frozen=True, slots=True)
class LimitHit:
    """A limit that cut inspection short, and so may have changed the verdict."""

    kind: str
    rule: str | None = None
    variable: bytes | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """A request that did not finish has no verdict; `failure` and `failed_rule` say why.

    An `error` is one that a script raised. A body limit blocks without a `blocking_rule`.
    `http_status` is what the firewall itself answered, where the engine knows. `warnings` are
    reasons to doubt this outcome, as sentences; equal ones are counted together. Only the tracing
    engine gives `traces`.
    """

    status: Status = "finished"
    blocked: bool = False
    blocking_rule: str | None = None
    matches: tuple[Match, ...] = ()
    inbound_score: int | None = None
    outbound_score: int | None = None
    limits: tuple[LimitHit, ...] = ()
    cost_ns: int | None = None
    rule_ns: RuleTimes | None = None
    failure: str | None = None
    failed_rule: str | None = None
    http_status: int | None = None
    warnings: tuple[str, ...] = ()
    traces: tuple[RuleTrace, ...] = ()

    @property
    def logged_rules(self) -> list[str]:
        return list(dict.fromkeys(match.rule for match in self.matches if match.logs))
