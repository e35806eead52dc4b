"""The search for slow rules in a whole rule set."""

import math
import queue
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from wafsim.engines.native import regex
from wafsim.model.slow_rules import SlowRules, Unmeasured
from wafsim.seclang.ruleset import RuleSet
from wafsim.workflows.slow_rules.bench import Bench
from wafsim.workflows.slow_rules.examination import Outcome
from wafsim.workflows.slow_rules.links import PatternLink, pattern_links
from wafsim.workflows.slow_rules.subject import Subject
from wafsim.workflows.slow_rules.wording import slow_rule

# Told how many patterns are done, and of how many.
ProgressListener = Callable[[int, int], None]

SECONDS_FOR_A_PATTERN = 15.0

_POLL_SECONDS = 0.1
# Every repeat and every call of a group has one of these.
_REPEATS = re.compile(rb"[*+{]|\\g|\?(?![i:])|(?<!\()\?")
_FEW_GROUPS = 6
_OUT_OF_TIME = Outcome(gap="the time for the search ran out")


def find_slow_rules(
    ruleset: RuleSet,
    on_progress: ProgressListener = lambda *_: None,
    jobs: int = 1,
    seconds: float | None = None,
) -> SlowRules:
    """What is left after `seconds` is unmeasured."""
    links = list(pattern_links(ruleset))
    slow, unmeasured = [], []
    for link, outcome in zip(
        links, examine(ruleset, links, on_progress, jobs, seconds), strict=True
    ):
        if outcome.measurement:
            slow.append(slow_rule(link, outcome.measurement))
        elif outcome.gap:
            file, line = link.position.file, link.position.number
            unmeasured.append(Unmeasured(link.rule, file, line, link.number, outcome.gap))
    return SlowRules(tuple(slow), tuple(unmeasured), len(links), regex.VERSION)


def examine(
    ruleset: RuleSet,
    links: Sequence[PatternLink],
    on_progress: ProgressListener = lambda *_: None,
    jobs: int = 1,
    seconds: float | None = None,
) -> list[Outcome]:
    """One for each link. Equal subjects are examined once."""
    subjects = [*dict.fromkeys(link.subject for link in links if _needs_timing(link))]
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    waiting: queue.SimpleQueue[Subject] = queue.SimpleQueue()
    for subject in subjects:
        waiting.put(subject)
    outcomes: dict[Subject, Outcome] = {}

    def work(bench: Bench) -> None:
        with closing(bench):
            while (left := deadline - time.monotonic()) > 0:
                try:
                    subject = waiting.get_nowait()
                except queue.Empty:
                    return
                outcomes[subject] = bench.examine(subject, min(left, SECONDS_FOR_A_PATTERN))

    benches = [Bench(ruleset) for _ in range(min(jobs, len(subjects)))]
    with ThreadPoolExecutor(max(jobs, 1)) as threads:
        try:
            futures = [threads.submit(work, bench) for bench in benches]
            while wait(futures, _POLL_SECONDS).not_done:
                on_progress(len(outcomes), len(subjects))
        finally:
            deadline = -math.inf
            for bench in benches:
                bench.interrupt()
    for future in futures:
        future.result()
    on_progress(len(outcomes), len(subjects))
    return [
        outcomes.get(link.subject, _OUT_OF_TIME)
        if _needs_timing(link)
        else Outcome(gap=link.obstacle)
        for link in links
    ]


def _needs_timing(link: PatternLink) -> bool:
    """A few words need no worker, which is dear to start."""
    pattern = link.subject.pattern
    has_choices = _REPEATS.search(pattern) or pattern.count(b"(") > _FEW_GROUPS
    return link.obstacle is None and bool(has_choices)
