"""Inspects less of bodies and arguments, by the engine's settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from wafsim.model.exchange import Exchange
from wafsim.replay.sampling import Drawn
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Directive, Statement
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.tradeoffs.offer import Offer

# Of the requests, a limit leaves this share whole.
_WHOLE = 0.95
_LEAST_RESPONSE, _LEAST_BODY, _LEAST_ARGUMENTS = 32 * 1024, 16 * 1024, 256
# The starts of their names.
_BODY_ERRORS = (
    *("INBOUND_DATA_ERROR", "MULTIPART_STRICT", "MULTIPART_UNMATCHED", "REQBODY_ERROR"),
    "REQBODY_PROCESSOR_ERROR",
)


def no_responses(program: Program, sample: Sequence[Drawn]) -> Iterator[Offer]:
    """Not where the recording has no response bodies: no verdict could change there."""
    if not (_settings(program).response_body_access and any(map(_response_size, _all(sample)))):
        return
    ending = ", nor does any other rule of phase 4" * program.dialect.body_access_gates_phases
    yield Offer(
        "response-bodies",
        "Do not inspect response bodies",
        f"No rule sees a response body{ending}. Leaked errors, source code and web shells in "
        "responses are no longer found.",
        _setting({"SecResponseBodyAccess": "Off"}),
        details=("It sets SecResponseBodyAccess Off.",),
    )


def response_limit(program: Program, sample: Sequence[Drawn]) -> Iterator[Offer]:
    settings = _settings(program)
    limit = _limit(sample, _response_size, _LEAST_RESPONSE, settings.response_body_limit)
    if limit and settings.response_body_access:
        yield _offer(
            "response-limit",
            f"Inspect only the first {limit // 1024:,} KiB of a response",
            f"What a response leaks after its first {limit:,} bytes is no longer found.",
            {"SecResponseBodyLimit": str(limit), "SecResponseBodyLimitAction": "ProcessPartial"},
            _refusers(program, ("OUTBOUND_DATA_ERROR",)),
        )


def body_limit(program: Program, sample: Sequence[Drawn]) -> Iterator[Offer]:
    settings = _settings(program)
    limit = _limit(sample, lambda each: len(each.body), _LEAST_BODY, settings.request_body_limit)
    if limit and settings.request_body_access:
        yield _offer(
            "body-limit",
            f"Inspect only the first {limit // 1024:,} KiB of a request body",
            f"An attacker who puts {limit:,} bytes of padding first gets any payload past every "
            "rule, and longer bodies are no longer refused.",
            {"SecRequestBodyLimit": str(limit), "SecRequestBodyLimitAction": "ProcessPartial"},
            _refusers(program, _BODY_ERRORS),
        )


def arguments_limit(program: Program, sample: Sequence[Drawn]) -> Iterator[Offer]:
    if limit := _limit(sample, _arguments, _LEAST_ARGUMENTS, _settings(program).arguments_limit):
        yield _offer(
            "arguments-limit",
            f"Inspect only the first {limit:,} arguments",
            f"An attacker who puts {limit:,} arguments first gets any later one past every rule, "
            "also past one that counts them.",
            {"SecArgumentsLimit": str(limit)},
            _refusers(program, _BODY_ERRORS),
        )


def _offer(
    name: str, title: str, gives_up: str, values: Mapping[str, str], refusers: Sequence[str]
) -> Offer:
    settings = " and ".join(f"{directive} {value}" for directive, value in values.items())
    offer = Offer(name, title, gives_up, _setting(values), details=(f"It sets {settings}.",))
    objection = f"What it cuts short would be refused as faulty, by {', '.join(refusers)}."
    return replace(offer, objection=objection) if refusers else offer


def _refusers(program: Program, errors: tuple[str, ...]) -> list[str]:
    """The rules that take a body which a limit has cut for a fault."""
    readers = [
        f"rule {rule.id}"
        for rule in program.rules
        if not rule.removed
        and any(each.variable.startswith(errors) for link in rule.links for each in link.targets)
    ]
    are_elsewhere = errors is _BODY_ERRORS and not program.has_directive("SecRequestBodyAccess")
    return readers + ["the recommended engine settings"] * are_elsewhere


def _setting(values: Mapping[str, str]) -> Callable[[Program], Program]:
    def edit(program: Program) -> Program:
        kept: list[Statement] = [
            each
            for each in program.statements
            if not (isinstance(each, Directive) and each.name in values)
        ]
        added = (Directive(name, (value,)) for name, value in values.items())
        return Program([*kept, *added], program.base)

    return edit


def _settings(program: Program) -> Settings:
    """The replay's, which may be the recommended ones, with what trade-offs have set since."""
    statements = (*program.base.statements, *program.statements)
    return Settings.from_statements(statements, program.dialect)


def _limit(
    sample: Sequence[Drawn], size_of: Callable[[Exchange], int], least: int, now: int | None
) -> int | None:
    """A power of two that cuts some requests short, if that is below the present limit."""
    sizes = [(size_of(exchange), weight) for exchange, weight in sample]
    room, limit = (1 - _WHOLE) * sum(weight for _, weight in sizes), least
    while sum(weight for size, weight in sizes if size > limit) > room:
        limit *= 2
    cuts = any(size > limit for size, _ in sizes)
    return limit if cuts and (now is None or limit < now) else None


def _all(sample: Sequence[Drawn]) -> Iterator[Exchange]:
    return (drawn.exchange for drawn in sample)


def _response_size(exchange: Exchange) -> int:
    return len(exchange.response.body) if exchange.response else 0


def _arguments(exchange: Exchange) -> int:
    """Roughly."""
    is_json = exchange.body.lstrip()[:1] in (b"{", b"[")
    return exchange.uri.count(b"&") + exchange.body.count(b"," if is_json else b"&") + 1
