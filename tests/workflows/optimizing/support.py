"""Compiles rules without timing anything."""

from pathlib import Path

from tests.engines.harness import rule_file
from wafsim.engines.protocol import EngineOptions
from wafsim.workflows.optimizing.compiler.empty_guards import parts_read_by
from wafsim.workflows.optimizing.compiler.rewrites import REWRITES, Habits, compiled
from wafsim.workflows.optimizing.original import read_original
from wafsim.workflows.optimizing.writer import rules_text


def bare_requests(program):
    """The habits of traffic that lacks every part, so that each guard seems to pay."""
    parts = {(part, rule.phase) for rule in program.rules for part in parts_read_by(rule) or ()}
    return Habits(absent={frozenset(parts): 10.0})


def compiled_files(paths, folder, dialect="v3", names=None, paranoia=None):
    """The text of the generated rules for a file in `folder`, and what each rewrite did."""
    original = read_original(EngineOptions(tuple(map(str, paths)), dialect, paranoia))
    rewrites = [each for each in REWRITES if names is None or each.name in names]
    program, done = compiled(original.program, bare_requests(original.program), rewrites)
    return rules_text(program, original, folder), done


def compiled_text(text, dialect="v3", names=None, files=None):
    with rule_file(text, files) as path:
        return compiled_files([path], Path(path).parent, dialect, names)
