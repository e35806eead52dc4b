"""Lets plain requests for static files past the rules."""

import re
from collections.abc import Collection, Iterator, Sequence

from wafsim.model.exchange import Exchange
from wafsim.model.paths import STATIC_EXTENSIONS, split_uri
from wafsim.replay.sampling import Drawn
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.free_ids import free_ids
from wafsim.seclang.syntax import Action, Link, Marker, Operator, Rule, Target
from wafsim.workflows.fixing.candidates import is_plain_static, static_request
from wafsim.workflows.optimizing.compiler.guards import FIRST_ID
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.tradeoffs.offer import Offer

# Crawlers ask for robots.txt more often than for any image.
_EXTENSIONS = f"{STATIC_EXTENSIONS}|txt"
_END = "WAFSIM-END"
_OF_THE_CLIENT = ("GEO", "IP", "REMOTE_ADDR", "REMOTE_HOST", "REMOTE_USER", "SESSION", "USER")
_NAMED = 8


def is_static(exchange: Exchange) -> bool:
    return is_plain_static(exchange.method, exchange.uri, _EXTENSIONS)


def offers(program: Program, sample: Sequence[Drawn]) -> Iterator[Offer]:
    static = (each for each, _ in sample if is_static(each))
    if offer := _offer(program, sample, {_extension(each.uri) for each in static}, ()):
        yield offer


def _offer(
    program: Program, sample: Sequence[Drawn], extensions: set[str], spared: Collection[str]
) -> Offer | None:
    if not extensions:
        return None
    pattern = static_request("|".join(sorted(extensions)))
    share = sum(
        weight for each, weight in sample if is_static(each) and _extension(each.uri) in extensions
    ) / sum(weight for _, weight in sample)
    details = [f"By their extension, {', '.join(sorted(extensions))}: {share:.0%} of the requests."]
    if spared:
        details.append(f"Not {', '.join(sorted(spared))}, where a rule matched in this traffic.")
    gives_up = (
        "No rule sees a GET or HEAD of such a file, with its headers, cookies, body and response. "
        "That is safe only if no such path reaches the application."
    )
    if guards := [rule.id for rule in program.rules if _checks_client(rule)]:
        named = " ".join(guards[:_NAMED]) + " ..." * (len(guards) > _NAMED)
        gives_up += f" Rules that block by who the client is are bypassed too: {named}."

    def refine(uris: Sequence[bytes]) -> Offer | None:
        matched = extensions & set(map(_extension, uris))
        return (
            _offer(program, sample, extensions - matched, {*spared, *matched}) if matched else None
        )

    return Offer(
        "static",
        "Bypass static files",
        gives_up,
        lambda compiled: _bypassed(compiled, pattern),
        details=tuple(details),
        goes_last=True,
        refine=refine,
    )


def _extension(uri: bytes) -> str:
    return re.sub(rb".*\.", b"", split_uri(uri)[1]).decode("latin-1").lower()


def _checks_client(rule: EffectiveRule) -> bool:
    targets = (target for link in rule.links for target in link.targets)
    return rule.blocks and any(target.variable in _OF_THE_CLIENT for target in targets)


def _bypassed(program: Program, pattern: str) -> Program:
    """libmodsecurity finishes the phase in which it is switched off, so the rule skips too."""
    actions = (
        Action("id", str(next(free_ids(program.statements, FIRST_ID)))),
        Action("phase", "1"),
        *map(Action, ("pass", "nolog", "noauditlog")),
        Action("t", "none"),
        Action("ctl", "ruleEngine=Off"),
        Action("skipAfter", _END),
    )
    rule = Rule((Link((Target("REQUEST_LINE"),), Operator("rx", pattern), actions),))
    return Program([rule, *program.statements, Marker(_END)], program.base)
