"""Has the real library load the exclusions that the native engine has proven, and checks a part."""

from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.workflows.tuning.bench import Bench
from wafsim.workflows.tuning.search import Search

MOST_CONFIRMED = 500


class Confirmation(NamedTuple):
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def confirm(bench: Bench, search: Search) -> Confirmation:
    """Of the requests in question, it takes up to `MOST_CONFIRMED` at even steps."""
    engine = search.trial.run.facts.engine
    if not search.files.entries or (engine.name, engine.dialect) != ("native", "v3"):
        return Confirmation()
    if engine.keeps_state:
        return Confirmation(("Only the native engine has replayed these rules, which keep state.",))
    asked = sorted(search.in_question - search.trial.unfinished)
    numbers = set(asked[:: -(-len(asked) // MOST_CONFIRMED) or 1])
    try:
        real = replace(bench, engine="modsecurity").trial(search.files, numbers)
    except WafsimError as error:
        return Confirmation((f"Only the native engine has replayed the exclusions: {error}.",))
    with closing(real.run):
        name = f"libmodsecurity {real.run.facts.engine.version}"
    checked = numbers - real.unfinished
    part = f"{len(checked):,} of the {counted(len(asked), 'request')} in question"
    differing = [n for n in checked if (n in real.blocked) != (n in search.trial.blocked)]
    if not differing:
        return Confirmation((f"{name} loads the exclusions, and confirms {part}.",))
    warning = (
        f"With the exclusions, {name} replayed {part}, and decides {len(differing):,} otherwise "
        "than the native engine. Tune again with --engine modsecurity."
    )
    return Confirmation(warnings=(warning,))
