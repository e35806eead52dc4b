"""Whether CRS's regression cases match the same rules after every same-verdict rewrite.

    python benchmarks/optimized_verdicts.py DATA [--engine NAME] [--dialect v2]

DATA is the folder of the tests' third-party data. All rewrites are applied, whether or not a timing
would keep them. With the plugins, a part of the cases is also sent to the paths that those name.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from common import Checks

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.firewalls import included
from tests.workflows.optimizing.support import compiled_files
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.replay.driver import ReplayOptions, outcomes
from wafsim.traffic import Source, Traffic

_PATH = re.compile(rb'REQUEST_FILENAME "@(?:endsWith|contains|beginsWith) (/[\w/.-]+)"')


def rule_sets(data: Path) -> Iterator[tuple[str, list[Path], int | None, list[Path]]]:
    """Each one's name, files, paranoia level and plugins."""
    rules = data / "rulesets"
    yield "level 1", [rules / "crs4.conf"], None, []
    yield "level 4, with the suite's settings", [rules / "crs4-conformance.conf"], None, []
    yield "CRS 3, level 2", [rules / "crs3.conf"], 2, []
    *settings, core = included(rules / "crs4.conf")
    stages = ("*-config.conf", "*-before.conf")
    plugins = [file for stage in stages for file in sorted(data.glob(f"public/plugins/{stage}"))]
    for level in (1, 4):
        yield f"level {level}, with the plugins", [*settings, *plugins, core], level, plugins


def moved(cases: Sequence[Exchange], plugins: Sequence[Path]) -> Iterator[Exchange]:
    paths = sorted({path for file in plugins for path in _PATH.findall(file.read_bytes())})
    for case, path in zip(cases[::4], cycle(paths), strict=False):
        yield replace(case, uri=path + b"".join(case.uri.partition(b"?")[1:]))


def verdicts(exchanges: Sequence[Exchange], engine: str, options: EngineOptions) -> list[tuple]:
    judged = outcomes(exchanges, engine_spec(engine, options), ReplayOptions(timed=False))
    return [(each.status, each.blocked, each.logged_rules) for _, each in judged]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--engine", default="modsecurity")
    parser.add_argument("--dialect", default="v3")
    given, checks = parser.parse_args(), Checks()
    cases = list(Traffic([Source(str(given.data / "conformance/crs-4.28.0.jsonl"))]))
    for name, files, level, plugins in rule_sets(given.data.resolve()):
        exchanges = [*cases, *moved(cases, plugins)]
        # From one address, the flood plugin would block nearly all of them.
        exchanges = [replace(e, client=f"203.0.113.{n % 30}") for n, e in enumerate(exchanges)]
        with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
            text, done = compiled_files(files, Path(folder), given.dialect, paranoia=level)
            (generated := Path(folder, "optimized.conf")).write_text(text, errors="surrogateescape")
            original = EngineOptions(tuple(map(str, files)), given.dialect, level, timed=False)
            before = verdicts(exchanges, given.engine, original)
            changed = replace(original, rules=(str(generated),), paranoia=None)
            after = verdicts(exchanges, given.engine, changed)
        print(f"{name}: " + ", ".join(f"{key} {len(each.rules)}" for key, each in done.items()))
        differ = sum(old != new for old, new in zip(before, after, strict=True))
        checks.report("Cases in which a rule matches", f"{sum(bool(e[2]) for e in before):,}")
        checks.report("Cases that differ", f"{differ} of {len(before):,}", "none", not differ)
    return bool(checks.missed)


if __name__ == "__main__":
    sys.exit(main())
