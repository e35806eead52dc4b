"""Indirect causes of cost, as sentences."""

from collections.abc import Sequence

from wafsim.model.cost import FLOW
from wafsim.model.display import counted, printable
from wafsim.workflows.fixing.burdens import Burden

_RULES_NAMED = 3
_WHEN = {"turn": "before it runs", "start": "each time it runs", "value": "for every value"}


def slowed_by(burden: Burden, requests: int, tags: int, share: float | None, is_v3: bool) -> str:
    work = _work(burden, counted(tags, "tag"))
    if burden.rule is None:
        entries = "1 entry" if burden.entries == 1 else f"{burden.entries:,} entries"
        first = f"Because of {burden.kind} ({entries}), this rule {work}"
    else:
        cause = f"Rule {printable(burden.rule)} {_ran(burden, requests)}"
        first = f"{cause}. After that, this rule {work}"
    return first + _size(burden, share, "its time", "this rule", is_v3)


def slows(
    burden: Burden, requests: int, rules: Sequence[str], share: float | None, is_v3: bool
) -> str:
    first = f"It {_ran(burden, requests)}. After that, a rule {_work(burden, 'tags')}"
    size = _size(burden, share, "all the time", "any rule", is_v3)
    return f"{first}{size} It can slow {_named(rules)}."


def given_bodies(cause: str, processor: str, acted: int, requests: int) -> str:
    parsed = f"Rule {printable(cause)} chose the {processor} parser {_how_often(acted, requests)}"
    return f"{parsed}, which gives this rule the body's values to test."


def gives_bodies(processor: str, acted: int, requests: int, rules: Sequence[str]) -> str:
    parsed = f"It chose the {processor} parser {_how_often(acted, requests)}"
    return f"{parsed}, which gives the body's values to {_named(rules)}."


def unseen(rules: Sequence[str]) -> str:
    return (
        f"The ctl actions of {_named(rules)} would slow later rules. This run cannot tell whether "
        "they ran, because it shows only rules that log; --engine native shows all."
    )


def _how_often(requests: int, of: int) -> str:
    return "in every request" if requests >= of else f"in {requests:,} of {counted(of, 'request')}"


def _ran(burden: Burden, requests: int) -> str:
    times = f" {burden.entries:,} times" * (burden.entries > 1)
    return f"ran {burden.kind}{times} {_how_often(burden.requests or 0, requests)}"


def _work(burden: Burden, tags: str) -> str:
    searched = {"Tag": f"searches its {tags}", "Msg": "compares its message"}
    return f"{searched.get(burden.kind[-3:], 'looks for its id in a list')} {_WHEN[burden.when]}"


def _size(burden: Burden, share: float | None, whole: str, owner: str, is_v3: bool) -> str:
    if share is not None:
        return f": roughly {_percent(share)} of {whole}, modeled."
    if not is_v3:
        return ", in ModSecurity 2."
    if burden.when == "turn":
        return f"; that time counts as '{FLOW}', not for {owner}."
    return "."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{share:.2%}"


def _named(rules: Sequence[str]) -> str:
    first = ", ".join(map(printable, rules[:_RULES_NAMED]))
    if len(rules) > _RULES_NAMED:
        return f"{len(rules):,} rules, such as {first}"
    return f"rule{'s' * (len(rules) > 1)} {first}"
