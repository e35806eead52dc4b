"""Leaves a long, opaque cookie or token out of the rules that look at all of its kind."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wafsim.engines.seclang_rules import offers_choice
from wafsim.model.exchange import Exchange
from wafsim.model.paths import split_uri
from wafsim.replay.sampling import Drawn
from wafsim.seclang.syntax import Statement, Target
from wafsim.workflows.optimizing.compiler.program import Program, with_link
from wafsim.workflows.optimizing.tradeoffs.offer import Offer, only_detecting
from wafsim.workflows.tuning.escaping import fits_control

_OPAQUE = re.compile(rb'(?:[A-Za-z]{1,12} )?"?[\w.~+/=%|:-]*"?')
_SHORTEST, _RAREST, _MOST = 100, 0.05, 3
# Attackers choose these freely, and applications parse them.
_NEVER = (b"REQUEST_HEADERS:referer", b"REQUEST_HEADERS:user-agent", b"REQUEST_HEADERS:cookie")


def opaque_values(sample: Sequence[Drawn]) -> list[tuple[str, float, int]]:
    """The name, the share of requests and the mean size of those with the most bytes."""
    whole = sum(drawn.weight for drawn in sample)
    seen: defaultdict[bytes, list[tuple[float, bytes]]] = defaultdict(list)
    for exchange, weight in sample:
        for name, value in dict(_values(exchange)).items():
            seen[name].append((weight, value))
    found = []
    for name, values in seen.items():
        requests = sum(weight for weight, _ in values)
        size = sum(weight * len(value) for weight, value in values) / requests
        is_notable = size >= _SHORTEST and requests >= _RAREST * whole and name not in _NEVER
        if is_notable and fits_control(name) and all(_OPAQUE.fullmatch(v) for _, v in values):
            found.append((name.decode(), requests / whole, round(size)))
    return sorted(found, key=lambda each: -each[1] * each[2])[:_MOST]


def _values(exchange: Exchange) -> Iterator[tuple[bytes, bytes]]:
    for name, value in exchange.headers:
        yield b"REQUEST_HEADERS:" + name.lower(), value
        for cookie in value.split(b";") if name.lower() == b"cookie" else ():
            key, _, content = cookie.strip().partition(b"=")
            yield b"REQUEST_COOKIES:" + key, content
    for argument in (split_uri(exchange.uri)[2] or b"").split(b"&"):
        key, _, content = argument.partition(b"=")
        yield b"ARGS:" + key, content


def offers(program: Program, name: str, share: float, size: int) -> Iterator[Offer]:
    variable, _, key = name.partition(":")
    readers = [
        place
        for place, rule in enumerate(program.rules)
        if any(
            each.variable == variable and offers_choice(each) for each in rule.rule.links[0].targets
        )
    ]
    changes: dict[int, list[Statement]] = {}
    for place in (places := only_detecting(program, readers)):
        rule = program.rules[place].rule
        targets = (*rule.links[0].targets, Target(variable, key, excludes=True))
        changes[program.indexes[place]] = [
            with_link(rule, 0, replace(rule.links[0], targets=targets))
        ]
    if places:
        yield Offer(
            f"opaque:{name}",
            f"Leave out {name}",
            f"No rule that reads all of {variable} inspects {name}, on any path and in any letter "
            "case. An attacker can put anything there, so the application must verify it first.",
            lambda source: source.edited(changes),
            tuple(program.rules[place].id for place in places),
            (f"{share:.0%} of the requests have it, at about {size:,} bytes of opaque text.",),
        )
