"""The rewrites, in the order in which they are tried and applied."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from wafsim.workflows.optimizing.compiler.dropping import drop_unreachable
from wafsim.workflows.optimizing.compiler.empty_guards import Lacking, guard_empty_parts
from wafsim.workflows.optimizing.compiler.folding import fold_constants
from wafsim.workflows.optimizing.compiler.pattern_guards import guard_patterns
from wafsim.workflows.optimizing.compiler.phrases import use_phrases
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten
from wafsim.workflows.optimizing.compiler.tags import resolve_tags
from wafsim.workflows.optimizing.compiler.transformations import drop_transformations


@dataclass(frozen=True, slots=True)
class Habits:
    """What the traffic is like. It decides which guards pay, and never what a guard may skip."""

    matching: frozenset[str] = frozenset()
    busy_steps: Mapping[str, Collection[str]] = field(default_factory=dict)
    absent: Mapping[Lacking, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Rewrite:
    name: str
    title: str
    apply: Callable[[Program, Habits], Rewritten | None]


REWRITES = (
    Rewrite("unreachable", "Drop rules that never run", lambda p, _: drop_unreachable(p)),
    Rewrite("tags", "Name rules by id, not by tag", lambda p, _: resolve_tags(p)),
    Rewrite("constants", "Fold constant set-up rules", lambda p, _: fold_constants(p)),
    Rewrite("transformations", "Drop idle transformations", lambda p, _: drop_transformations(p)),
    Rewrite("phrases", "Use @pm for a choice of words", lambda p, _: use_phrases(p)),
    Rewrite(
        "patterns",
        "Test patterns together",
        lambda p, h: guard_patterns(p, h.matching, h.busy_steps),
    ),
    Rewrite("empty", "Skip rules for absent parts", lambda p, h: guard_empty_parts(p, h.absent)),
)


def compiled(
    program: Program, habits: Habits, rewrites: Iterable[Rewrite] = REWRITES
) -> tuple[Program, dict[str, Rewritten]]:
    """And what each rewrite did, if anything."""
    done = {}
    for rewrite in rewrites:
        if rewritten := rewrite.apply(program, habits):
            program, done[rewrite.name] = rewritten.program, rewritten
    return program, done
