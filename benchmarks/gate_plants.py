"""Rule sets that cost 10% more than a given one, and judge every request as it does.

Their size is found without the gate, its workers or the probe: it is the processor time of plain
replays in libmodsecurity.
"""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from common import pin_to_one_core

from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.seclang.dialect import V3
from wafsim.seclang.parser import parse_text
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Rule

TARGET = 10.0
TOLERANCE = 0.7

_TRIES = 8
_SECONDS = 4.0

# Given a strength, the rules with the plant, and the id of the rule that holds it.
Plant = Callable[[RuleSet, int], tuple[RuleSet, str]]


def added_rule(rules: RuleSet, strength: int) -> tuple[RuleSet, str]:
    """A rule that transforms every argument and header many times, and never matches."""
    taken = {each.id for each in rules.statements if isinstance(each, Rule)}
    rule_id = next(str(number) for number in range(5000, 10**6) if str(number) not in taken)
    steps = ",".join(("t:lowercase", "t:urlDecodeUni")[step % 2] for step in range(strength))
    text = f'SecRule ARGS|REQUEST_HEADERS "@streq 0-planted-0" "id:{rule_id},phase:2,pass,{steps}"'
    return replace(rules, statements=(*rules.statements, *parse_text(text, V3, "plant"))), rule_id


def slower_regex(rules: RuleSet, strength: int) -> tuple[RuleSet, str]:
    """A rule of the set gets alternatives that backtrack and fail. No count of work changes."""
    rule = next(filter(_searches_all_arguments, rules.statements))
    link = rule.links[0]
    dead_ends = "".join(f"|.{{1,{2 + n % 5}}}(?=a)(?!a)" for n in range(strength))
    operator = replace(link.operator, argument=link.operator.argument + dead_ends)
    slower = replace(rule, links=(replace(link, operator=operator),))
    statements = tuple(slower if each is rule else each for each in rules.statements)
    return replace(rules, statements=statements), rule.id


def _searches_all_arguments(statement: object) -> bool:
    if not isinstance(statement, Rule) or len(statement.links) > 1:
        return False
    link = statement.links[0]
    has_arguments = any(each.variable == "ARGS" and each.key is None for each in link.targets)
    is_search = link.operator and link.operator.name == "rx" and not link.operator.negated
    return bool(has_arguments and is_search and "paranoia-level/1" in link.values("tag"))


def write_rules(rules: RuleSet, folder: Path) -> str:
    folder.mkdir(exist_ok=True)
    for name, content in rules.snapshot().items():
        (folder / name).write_bytes(content)
    return str(folder / "rules.conf")


def calibrated(
    plant: Plant, rules: RuleSet, baseline: str, folder: Path, exchanges: Sequence[Exchange]
) -> tuple[str, str, float]:
    """The file of the planted rules, the rule's id, and the increase in percent."""
    strength, last = 24, (0, 0.0)
    for _ in range(_TRIES):
        planted, rule_id = plant(rules, strength)
        path = write_rules(planted, folder)
        found = increase(baseline, path, exchanges)
        if abs(found - TARGET) < TOLERANCE / 2:
            break
        # A slope between near points is mostly noise.
        slope = found / strength
        if abs(found - last[1]) > 3:
            slope = (found - last[1]) / (strength - last[0] or 1)
        step = round((TARGET - found) / max(slope, 0.01))
        if step == 0:
            break
        strength, last = max(min(strength + step, 8 * strength), 1), (strength, found)
    # Afresh, because the reading that ended the search was chosen for being near the target.
    return path, rule_id, statistics.fmean(increase(baseline, path, exchanges) for _ in range(3))


def increase(before: str, after: str, exchanges: Sequence[Exchange]) -> float:
    """Two processes replay round after round on one core, so that they meet the same noise."""
    context = multiprocessing.get_context("spawn")
    barrier, times, is_over = context.Barrier(2), context.Array("d", 2), context.Value("b", False)
    processes = [
        context.Process(target=_replay, args=(rules, exchanges, side, barrier, times, is_over))
        for side, rules in enumerate((before, after))
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return 100 * (times[1] / times[0] - 1)


def _replay(rules, exchanges, side, barrier, times, is_over) -> None:
    try:
        engine = engine_spec("modsecurity", EngineOptions((rules,), timed=False)).open()
        pin_to_one_core()
        engine.run(exchanges, False, Heartbeat())
        barrier.wait()
        end = time.monotonic() + _SECONDS
        while not is_over.value:
            start = time.process_time()
            engine.run(exchanges, False, Heartbeat())
            times[side] += time.process_time() - start
            if barrier.wait() == 0:
                is_over.value = time.monotonic() > end
            barrier.wait()
    except BaseException:
        barrier.abort()
        raise
