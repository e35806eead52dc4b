"""Does the search for slow rules find what is slow, and only that, and in time?

It runs on the planted patterns, and on any rule sets that are named. Each reported input is then
sent to libmodsecurity, if that is installed. With two rule sets, the rules of `--compare` are also
timed there on the input that was found for the first.
Usage: python benchmarks/slow_rules.py [OLD_RULES [NEW_RULES]] [--compare ID...] [--rounds N]
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from common import Checks, pin_to_one_core
from slow_rule_plants import SETS, rule

from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.engines.shared_library import open_libmodsecurity
from wafsim.model.durations import duration
from wafsim.model.exchange import Exchange
from wafsim.model.slow_rules import SlowRule
from wafsim.seclang.dialect import V3
from wafsim.seclang.printer import format_statement
from wafsim.seclang.ruleset import RuleSet, load_rules
from wafsim.seclang.syntax import Action, Link, Operator, Rule, Target
from wafsim.workflows.slow_rules.job import find_slow_rules
from wafsim.workflows.slow_rules.links import pattern_links
from wafsim.workflows.slow_rules.recipe import Recipe

SETTINGS = "SecRuleEngine On\nSecRequestBodyAccess On\n"
FORM = ((b"Content-Type", b"application/x-www-form-urlencoded"),)
SAFE = 1000
MOST_SECONDS = 60
# An input counts as confirmed if the library takes at least this share of the reported time.
CONFIRMING = 0.25
FURTHER = 4
# Versions of PCRE2 count their steps a little differently.
LEEWAY = 1.5


class Served(NamedTuple):
    ns: int
    gave_up: bool


class Library:
    """One link of a rule set, alone in libmodsecurity, on one argument."""

    def __init__(self, ruleset: RuleSet, found: SlowRule) -> None:
        place = found.rule, found.link
        subject = next(e.subject for e in pattern_links(ruleset) if (e.rule, e.number) == place)
        actions = [Action("id", "1"), Action("phase", "2"), Action("pass"), Action("t", "none")]
        actions += [Action("t", name) for name in subject.transformations]
        operator = Operator(subject.operator, subject.pattern.decode("utf-8", "surrogateescape"))
        alone = Rule((Link((Target("ARGS"),), operator, tuple(actions)),))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rules.conf")
            path.write_text(SETTINGS + format_statement(alone, V3), errors="surrogateescape")
            self._engine = engine_spec("modsecurity", EngineOptions((str(path),))).open()

    def serve(self, value: bytes, rounds: int = 3) -> Served:
        body = b"q=" + quote_from_bytes(value).encode()
        request = Exchange(b"POST", b"/", headers=FORM, body=body)
        results = [self._engine.run([request], True, Heartbeat()) for _ in range(rounds)]
        ns = min(each.totals.rules["1"].operator.ns for each in results)
        return Served(ns, bool(results[0].outcomes[0].limits))


def value_of(found: SlowRule, length: int) -> bytes:
    parts = found.input.prefix, found.input.pump, found.input.suffix
    recipe = Recipe(*map(unquote_to_bytes, parts))
    return recipe.text(recipe.most_within(length))


def confirm(checks: Checks, ruleset: RuleSet, findings: Sequence[SlowRule]) -> None:
    ratios, limits, further, exact = {}, {}, [], 0
    for found in findings:
        library, hit_at = Library(ruleset, found), found.match_limit.hit_at
        served = library.serve(value_of(found, found.cost.measured_length))
        ratios[found.rule] = served.ns / found.cost.measured_ns
        if hit_at:
            lengths = hit_at, int(LEEWAY * hit_at)
            gave_up = [library.serve(value_of(found, each), 1).gave_up for each in lengths]
            exact, limits[found.rule] = exact + gave_up[0], any(gave_up)
        if extrapolated := found.cost.extrapolated_ns:
            length = FURTHER * found.cost.measured_length
            foreseen = extrapolated * (length / found.cost.size_limit) ** round(found.exponent or 0)
            further.append(library.serve(value_of(found, length), 1).ns / foreseen)
    slow = {name: ratio >= CONFIRMING for name, ratio in ratios.items()}
    checks.report("At its match limit at the reported length", f"{exact} of {len(limits)}")
    for what, results in (
        (f"There or at {LEEWAY} times that", limits),
        ("Slow in libmodsecurity too", slow),
    ):
        others = " ".join(name for name, holds in results.items() if not holds)
        checks.report(what, f"{sum(results.values())} of {len(results)}", others, not others)
    checks.report("Its time over the reported one", spread([*ratios.values()]))
    checks.report(f"Over the extrapolation, at {FURTHER} times the length", spread(further))


def spread(ratios: Sequence[float]) -> str:
    if not ratios:
        return "none"
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def plants(checks: Checks, rounds: int, has_library: bool) -> None:
    for name, pairs in SETS.items():
        print(name)
        rules = (rule(n, a) + rule(SAFE + n, b) for n, (a, b) in enumerate(pairs.values(), 1))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "plants.conf").write_text(SETTINGS + "".join(rules))
            ruleset = load_rules([folder], V3)
        results = [find_slow_rules(ruleset).slow for _ in range(rounds)]
        reported = Counter(int(found.rule) > SAFE for result in results for found in result)
        tries = len(pairs) * rounds
        found, false = reported[False], reported[True]
        checks.report("Slow patterns found", f"{found} of {tries}", "all", found == tries)
        checks.report("Safe patterns reported", f"{false} of {tries}", "none", not false)
        if has_library:
            confirm(checks, ruleset, results[0])


def lint(checks: Checks, path: str, has_library: bool) -> tuple[RuleSet, dict[str, SlowRule]]:
    print(path)
    start = time.perf_counter()
    ruleset = load_rules([path], V3)
    result = find_slow_rules(ruleset)
    seconds = time.perf_counter() - start
    what = f"{result.patterns} patterns, {len(result.unmeasured)} not measured"
    checks.report(what, f"{seconds:.1f} s", f"under {MOST_SECONDS} s", seconds < MOST_SECONDS)
    for growth, count in Counter(found.growth for found in result.slow).most_common():
        checks.report(growth.capitalize(), str(count))
    if has_library:
        confirm(checks, ruleset, result.slow)
    return ruleset, {found.rule: found for found in result.slow}


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rules", nargs="*")
    parser.add_argument("--compare", nargs="+", default=[])
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    pin_to_one_core()
    checks, has_library = Checks(), open_libmodsecurity("msc_init") is not None
    if arguments.rounds:
        plants(checks, arguments.rounds, has_library)
    linted = [lint(checks, path, has_library) for path in arguments.rules]
    for name in arguments.compare:
        print(f"Rule {name}")
        first = linted[0][1].get(name)
        for path, (ruleset, findings) in zip(arguments.rules, linted, strict=True):
            print(f"  {path}: {findings[name].message if name in findings else 'not slow'}")
            if first and has_library:
                value = value_of(first, first.match_limit.hit_at or first.cost.measured_length)
                ns, gave_up = Library(ruleset, first).serve(value)
                shown = duration(ns) + ", gave up" * gave_up
                checks.report(f"  libmodsecurity on the first's {len(value):,} bytes", shown)
    return 1 if checks.missed else 0


if __name__ == "__main__":
    sys.exit(main())
