"""An exclusion in words. All of it is plain ASCII, and fit for a comment in a rule file."""

from collections.abc import Iterator

from wafsim.model.display import counted
from wafsim.seclang.macros import MACRO
from wafsim.workflows.tuning.escaping import comment_word
from wafsim.workflows.tuning.exclusions import Exclusion
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.scopes import ANY_QUERY

_IDS_SHOWN = 3
_FIELDS_SHOWN = 8


def comment_on(exclusion: Exclusion, book: Rulebook) -> Iterator[str]:
    yield _title(exclusion, book)
    yield effect_of(exclusion)
    yield f"Evidence: {evidence_for(exclusion)}."
    if example := exclusion.example:
        parts = (example.before, example.matched, example.after)
        yield "Example: {}>>{}<<{}".format(*(comment_word(each, " ") for each in parts))
    yield from remarks_on(exclusion)


def _title(exclusion: Exclusion, book: Rulebook) -> str:
    if exclusion.form == "tag":
        return f"Every rule with the tag {exclusion.rule}, since the variable is named as free text"
    message = MACRO.sub("", book.infos[exclusion.rule].message).replace("()", "").strip(" :")
    return f"Rule {exclusion.rule}" + (f": {comment_word(message[:150], ' ')}" if message else "")


def effect_of(exclusion: Exclusion) -> str:
    where = f"On {exclusion.scope.title}"
    if (condition := exclusion.condition) and condition.is_bound:
        where += f", while {condition.variable} is at most {condition.test.split()[1]}"
    elif condition:
        where += f", for this {condition.variable} alone"
    if exclusion.query != ANY_QUERY:
        where += ", for queries like those seen"
    if changes := exclusion.changes:
        return f"{where}: {' and '.join(change.sentence for change in changes)}."
    names = [each.title for each in exclusion.fields]
    more = ", ..." * (len(names) > _FIELDS_SHOWN)
    subject = "they ignore" if exclusion.form == "tag" else "the rule ignores"
    return f"{where}: {subject} {', '.join(names[:_FIELDS_SHOWN])}{more}."


def evidence_for(exclusion: Exclusion) -> str:
    cases, suspected, clients = exclusion.cases, exclusion.suspected, exclusion.clients
    counts = [
        *([counted(len(cases) - suspected, "benign request")] if suspected < len(cases) else []),
        *([f"{counted(suspected, 'request')} only suspected to be benign"] if suspected else []),
    ]
    source = f" from {counted(clients, 'client')}" if clients else ""
    spread = f" on {exclusion.paths:,} paths" if exclusion.paths > 1 else ""
    ids = ", ".join(comment_word(case.id[:60]) for case in cases[:_IDS_SHOWN])
    more = ", ..." * (len(cases) > _IDS_SHOWN)
    return f"{' and '.join(counts)}{source}{spread} (id {ids}{more})"


def remarks_on(exclusion: Exclusion) -> Iterator[str]:
    """What a reviewer should know before accepting it."""
    change = next(iter(exclusion.causes)).change
    if exclusion.form == "guarded":
        yield "It repeats the rule's test on the other variables; tune again when the rule changes."
    if exclusion.form == "pattern":
        yield "ModSecurity cannot exclude a name like this on one path alone."
    if change and exclusion.form != "setting":
        yield f"Setting tx.{change.setting} before the rules has no effect: they set it again."
    if exclusion.parser == "none":
        yield "No parser reads these bodies, so the rules on arguments do not inspect them."
    elif exclusion.parser:
        yield f"These bodies are parsed as {exclusion.parser}, so that they are still inspected."
    if all(case.status == 404 for case in exclusion.cases):
        yield "All of these requests were answered with 404: check that they are benign."
