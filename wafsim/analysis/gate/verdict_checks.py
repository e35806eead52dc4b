"""The checks of what became of each request. They are exact, and cover all the traffic."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from wafsim.analysis.gate.result import Check, Culprit, ListedRequest, Status
from wafsim.analysis.gate.sides import Sides
from wafsim.analysis.requests import shown_uri
from wafsim.analysis.verdict_changes import VerdictChange, verdict_changes
from wafsim.model.budgets import Budgets
from wafsim.model.display import counted, printable
from wafsim.runs.schema import restored

MAX_LISTED = 1000

# Given changes of verdict, and whether they are all that a check found.
EditsBehind = Callable[[Sequence[VerdictChange], bool], list[Culprit]]

_MOST_NAMED = 100
_ENDINGS = {"timeout": "timed out", "crashed": "crashed", "error": "raised an error"}


@dataclass(slots=True)
class _Tally:
    """Requests, and how many each rule answers for: by id, whether of the baseline, and deed."""

    count: int = 0
    requests: list[ListedRequest] = field(default_factory=list)
    blame: Counter[tuple[str, bool, str]] = field(default_factory=Counter)
    changes: list[VerdictChange] = field(default_factory=list)

    def add(self, request: ListedRequest, blame: Iterable[tuple[str, bool, str]]) -> None:
        self.count += 1
        self.blame.update(blame)
        if len(self.requests) < MAX_LISTED:
            rules = list(map(printable, request.rules))
            self.requests.append(replace(request, id=printable(request.id), rules=rules))

    def add_change(self, each: VerdictChange, remark: str = "") -> None:
        if len(self.changes) < MAX_LISTED:
            self.changes.append(each)
        is_former = each.change == "newly_allowed"
        deed = "blocked {} that now pass" if is_former else "newly blocks {}"
        change = each.change.replace("_", " ") + remark
        self.add(
            ListedRequest(each.id, each.method, each.uri, change, each.rules),
            ((rule, is_former, deed) for rule in each.rules),
        )

    def check(
        self,
        name: str,
        budget: int | None,
        summary: str,
        sides: Sides,
        behind: EditsBehind | None = None,
    ) -> Check:
        status: Status = "reported" if self.count else "passed"
        if budget is not None:
            status = "failed" if self.count > budget else "passed"
        if budget:
            summary += f" The budget is {budget:,}."
        culprits = []
        for (rule, is_former, deed), count in self.blame.most_common(_MOST_NAMED):
            name_it = sides.former_culprit if is_former else sides.culprit
            reason = deed.format(counted(count, "request"))
            culprits.append(replace(name_it(rule, reason), requests=count))
        if behind and self.changes:
            culprits = _edits_first(behind(self.changes, self.count <= MAX_LISTED), culprits)
        return Check(name, status, summary, budget, None, self.count, culprits, self.requests)


def _edits_first(edits: list[Culprit], judges: list[Culprit]) -> list[Culprit]:
    """`judges` are the rules that match otherwise. An edited one is named once, with its count."""
    known = {each.id for each in judges}
    others = [each for each in edits if each.kind != "rule" or each.id not in known]
    ranked = sorted(
        others + judges,
        key=lambda e: (e.edit == "unchanged", e.kind != "directive", -(e.requests or 0)),
    )
    return ranked[:_MOST_NAMED]


def verdict_checks(
    sides: Sides, budgets: Budgets, show_secrets: bool, behind: EditsBehind
) -> list[Check]:
    blocked, doubtful, missed, unlabelled, gains = (
        _Tally(),
        _Tally(),
        _Tally(),
        _Tally(),
        Counter[str](),
    )
    for each in verdict_changes(sides.before, sides.after, show_secrets):
        if each.label is None:
            unlabelled.add_change(each)
        elif (each.label == "benign") != (each.change == "newly_blocked"):
            gains[each.label] += 1
        elif each.label == "attack":
            missed.add_change(each)
        elif each.on_assumptions:
            doubtful.add_change(each, ", on a part that was not recorded")
        else:
            blocked.add_change(each)
    sizes = Counter(dict(sides.after.query("SELECT label, count(*) FROM requests GROUP BY 1")))
    benign = f"{blocked.count:,} of {counted(sizes['benign'], 'benign request')} newly blocked"
    attacks = f"{missed.count:,} of {counted(sizes['attack'], 'attack')} newly allowed"
    others = f"{unlabelled.count:,} of {counted(sizes[None], 'request')} changed verdict."
    checks = [
        _with_doubts(
            blocked.check(
                "false_positives",
                budgets.max_false_positives,
                benign + _gained(gains["benign"], "allowed"),
                sides,
                behind,
            ),
            doubtful,
        ),
        missed.check(
            "missed_attacks",
            budgets.max_missed_attacks,
            attacks + _gained(gains["attack"], "blocked"),
            sides,
            behind,
        ),
        _unfinished(sides, show_secrets),
        _expectations(sides, show_secrets),
        unlabelled.check("unlabelled", budgets.max_unlabelled_changes, others, sides, behind),
    ]
    for place, label in enumerate(("benign", "attack")):
        if not sizes[label]:
            why = f"No request is labelled {label}: use --{label} or --labels."
            checks[place] = Check(checks[place].name, "not_checked", why, checks[place].budget)
    return checks


def _gained(count: int, how: str) -> str:
    return f", and {count:,} newly {how}." if count else "."


def _with_doubts(check: Check, doubtful: _Tally) -> Check:
    """The server may never have seen what such a rule matched, so it is no proof."""
    if not doubtful.count:
        return check
    summary = f"{check.summary} {doubtful.count:,} more rest on a part that was not recorded."
    if check.status == "failed":
        return replace(check, summary=summary)
    return replace(
        check,
        status="inconclusive",
        summary=summary,
        count=(check.count or 0) + doubtful.count,
        requests=(check.requests + doubtful.requests)[:MAX_LISTED],
    )


def _unfinished(sides: Sides, show_secrets: bool) -> Check:
    tally, old = _Tally(), 0
    rows = sides.after.query(
        "SELECT request, status, cause, rule FROM failures CROSS JOIN requests ON number = request"
        " ORDER BY request"
    )
    for number, status, cause, rule in rows:
        if sides.before.value("SELECT 1 FROM failures WHERE request = ?", (number,)):
            old += 1
            continue
        change, rules = f"{_ENDINGS[status]}: {printable(restored(cause))}", [rule] if rule else []
        tally.add(
            _listed(sides, number, change, rules, show_secrets),
            ((each, False, _ENDINGS[status] + " on {}") for each in rules),
        )
    summary = f"{counted(tally.count, 'request')} newly unfinished"
    return tally.check("unfinished", 0, summary + _as_before(old), sides)


def _expectations(sides: Sides, show_secrets: bool) -> Check:
    expected = sides.after.value("SELECT count(*) FROM expectations")
    if not expected:
        return Check("expectations", "not_checked", "No request has an expectation.", 0)
    tally, old = _Tally(), 0
    sql = "SELECT request, missing, unexpected FROM expectations WHERE NOT passed"
    for number, *lists in sides.after.query(f"{sql} ORDER BY request"):
        earlier = next(sides.before.query(f"{sql} AND request = ?", (number,)), None)
        missing, unexpected = map(json.loads, lists)
        if earlier:
            # It can fail in a new way all the same.
            missing = [rule for rule in missing if rule not in json.loads(earlier[1])]
            unexpected = [rule for rule in unexpected if rule not in json.loads(earlier[2])]
            if not (missing or unexpected):
                old += 1
                continue
        blame = [(r, True, "no longer matches {}") for r in missing if r in sides.before.rules]
        blame += [(r, False, "wrongly matches {}") for r in unexpected if r in sides.after.rules]
        faults = [f"missing {r}" for r in missing] + [f"unexpected {r}" for r in unexpected]
        change = printable(", ".join(faults)) or "did not finish"
        tally.add(_listed(sides, number, change, [each[0] for each in blame], show_secrets), blame)
    summary = f"{tally.count:,} of {counted(expected, 'expectation')} newly failing"
    return tally.check("expectations", 0, summary + _as_before(old), sides)


def _as_before(count: int) -> str:
    return f", besides {count:,} that the baseline has too." if count else "."


def _listed(
    sides: Sides, number: int, change: str, rules: list[str], show_secrets: bool
) -> ListedRequest:
    sql = "SELECT id, method, uri FROM requests WHERE number = ?"
    request, method, uri = next(sides.after.query(sql, (number,)))
    shown = shown_uri(uri, show_secrets, sides.before, sides.after)
    return ListedRequest(restored(request), printable(method), shown, change, rules)
