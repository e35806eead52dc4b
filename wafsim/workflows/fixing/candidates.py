"""The fixes for a detection rule that a run's figures support."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from statistics import median

from wafsim.analysis.excerpts import Masking
from wafsim.engines.seclang_rules import offers_choice
from wafsim.model.cost import RuleCost
from wafsim.model.paths import STATIC_EXTENSIONS
from wafsim.model.variables import parts_of
from wafsim.runs.run import Run
from wafsim.seclang.effective import EffectiveRule
from wafsim.workflows.fixing.fix import Fix, Losses, Saving
from wafsim.workflows.tuning.escaping import fits_control
from wafsim.workflows.tuning.rulebook import Rulebook

# Of the rule's time.
LEAST_SAVING = 0.1

_MOST_VARIABLES = 2
_LOOKED_AT = 20
# A guard's id tells its rule, so that those of several fixes can stand in one file.
_GUARD_IDS, _RULE_IDS = 70_000_000, 10_000_000


def static_request(extensions: str) -> str:
    """A pattern for the request line. A dot in a folder starts a number, unlike that of
    /index.php/a.css, and the query can hold only a version.
    """
    return (
        r"\A(?:GET|HEAD) /(?:[\w~-]++(?:\.\d[\w~-]*+)*+/)*+\w[\w.~@-]{0,200}"
        rf"\.(?i:{extensions})(?:[?]v(?:er)?=[0-9A-Fa-f.]++)? HTTP/[0-9.]++\z"
    )


_STATIC_REQUEST = static_request(STATIC_EXTENSIONS)


@dataclass(frozen=True, slots=True)
class KeptTime:
    """A rule's time in one request. `is_sampled` marks the uniform sample."""

    ns: int
    is_sampled: bool
    method: bytes
    uri: bytes


def is_plain_static(method: bytes, uri: bytes, extensions: str = STATIC_EXTENSIONS) -> bool:
    """Whether the guard of a fix takes this request for one of a static file."""
    return _compiled(extensions).match(b"%s %s HTTP/1.1" % (method, uri)) is not None


@cache
def _compiled(extensions: str) -> re.Pattern[bytes]:
    return re.compile(static_request(extensions).replace(r"\z", r"\Z").encode())


class Candidates:
    """For a rule with a cost, all of whose matches the run has recorded."""

    def __init__(self, run: Run, book: Rulebook, rule: str, times: list[KeptTime]) -> None:
        self._run, self._book, self._id, self._times = run, book, rule, times
        self._rule, self._cost = book.rules[rule], run.totals.rules[rule]

    def fixes(self) -> list[Fix]:
        """The least risky first: by what they lose here, and then by how much they give up."""
        found = [*self._for_static_files(), *self._without_variables(), self._removal()]
        worthwhile = (each for each in found if each.saving.share_of_rule >= LEAST_SAVING)
        return sorted(worthwhile, key=lambda fix: (fix.losses.blocked, fix.losses.matches))

    def _for_static_files(self) -> Iterator[Fix]:
        sample = [each for each in self._times if each.is_sampled]
        static_ns = sum(each.ns for each in sample if is_plain_static(each.method, each.uri))
        if not static_ns or self._rule.phase < 1 or self._book.inherits_matches(1):
            return
        requests = self._run.timed.requests
        gross = min(static_ns / len(sample) * requests, self._cost.total_ns)
        guard = next(self._book.free_ids(_GUARD_IDS + int(self._id) % _RULE_IDS))
        yield Fix(
            self._id,
            "static",
            f"Skip rule {self._id} for static files",
            f'SecRule REQUEST_LINE "@rx {_STATIC_REQUEST}" \\\n'
            f'    "id:{guard},phase:1,pass,nolog,t:none,ctl:ruleRemoveById={self._id}"',
            "before",
            self._saving(gross - requests * _guard_ns(self._run.totals.rules.values())),
            "The rule no longer sees a GET or HEAD of an image, style sheet, script, font or the "
            "like, with its headers and cookies. That is safe only if no such path reaches the "
            "application.",
            self._losses(only_static=True),
        )

    def _without_variables(self) -> Iterator[Fix]:
        ranked = sorted(self._cost.variables.items(), key=lambda item: -item[1].ns)
        costly = [item for item in ranked if item[1].ns >= LEAST_SAVING * self._cost.total_ns]
        chosen = [
            (name.decode(), work)
            for name, work in costly
            if self._can_leave_out(name) and self._never_matched_on(name)
        ]
        for name, work in chosen[:_MOST_VARIABLES]:
            yield Fix(
                self._id,
                "variable",
                f"Leave {name} out of rule {self._id}",
                f'SecRuleUpdateTargetById {self._id} "!{name}"',
                "after",
                self._saving(work.ns),
                f"The rule no longer inspects {name} on any path, and misses an attack there.",
                Losses(),
            )

    def _removal(self) -> Fix:
        losses = self._losses()
        unproven = " That it never matched here does not make it useless: it is there for attacks"
        unproven += " that this traffic may not hold."
        return Fix(
            self._id,
            "removal",
            f"Remove rule {self._id}",
            f"SecRuleRemoveById {self._id}",
            "after",
            self._saving(self._cost.total_ns),
            "What only this rule detects is no longer found." + unproven * (not losses.matches),
            losses,
        )

    def _can_leave_out(self, name: bytes) -> bool:
        facts = self._run.facts
        if not fits_control(name) or name.startswith(b"XML"):
            return False
        text, parts = name.decode(), parts_of(name.decode())
        if not parts or Masking(False, facts.secret_names).name(name) != text:
            return False
        return _is_one_of_several(self._rule, text) and not self._is_made_up(parts)

    def _is_made_up(self, parts: tuple[str, ...]) -> bool:
        """That a rule never matched on what the reader of a log filled in says nothing."""
        sql = "SELECT request FROM exchanges LIMIT ?"
        kept = (self._run.exchange(number) for (number,) in self._run.query(sql, (_LOOKED_AT,)))
        return any(each and each.mark(part) == "assumed" for each in kept for part in parts)

    def _never_matched_on(self, name: bytes) -> bool:
        """libmodsecurity records one variable of a match, and for a chain that of its last link."""
        if not self._run.totals.matches[self._id]:
            return True
        sql = (
            "SELECT 1 FROM matches LEFT JOIN hits USING (request, rule) WHERE rule = ?"
            " AND upper(ifnull(CAST(variable AS TEXT), '')) IN ('', ?) LIMIT 1"
        )
        is_chain = len(self._rule.links) > 1
        return not (is_chain or self._run.value(sql, (self._id, name.decode().upper())))

    def _losses(self, only_static: bool = False) -> Losses:
        numbers = self._static_matches() if only_static else None
        among = "" if numbers is None else f" AND number IN ({','.join(map(str, numbers))})"
        sql = (
            "SELECT count(*), total(label = 'attack'), total(blocked), total(blocked AND NOT EXISTS"
            " (SELECT 1 FROM matches AS other WHERE other.request = number AND other.rule != ?1"
            " AND other.rule IN (SELECT id FROM rules WHERE NOT sums_score"
            " AND (blocks OR other.score > 0))))"
            f" FROM matches JOIN requests ON number = request WHERE rule = ?1{among}"
        )
        return Losses(*map(int, next(self._run.query(sql, (self._id,)))))

    def _static_matches(self) -> list[int]:
        sql = "SELECT number, method, uri FROM matches JOIN requests ON number = request"
        rows = self._run.query(f"{sql} WHERE rule = ?", (self._id,))
        return [int(number) for number, method, uri in rows if is_plain_static(method, uri)]

    def _saving(self, ns: float) -> Saving:
        requests, total_ns = self._run.timed
        return Saving(round(ns / requests), ns / self._cost.total_ns, ns / total_ns)


def _is_one_of_several(rule: EffectiveRule, name: str) -> bool:
    """The first link reads it among others, and no later link, which no update reaches, does."""
    collection = name.partition(":")[0]
    first, *later = ([t for t in link.targets if not t.excludes] for link in rule.links)
    if any(target.variable == collection for link in later for target in link):
        return False
    own = [target for target in first if target.variable == collection]
    if any(target.counts for target in own):
        return False
    return any(map(offers_choice, own)) or (len(first) > 1 and any(t.name == name for t in own))


def _guard_ns(costs: Iterable[RuleCost]) -> float:
    """A guard is one more rule on every request. It often matches, so it costs two plain ones."""
    ran = [each for each in costs if each.evaluations and each.total_ns]
    simple = [each for each in ran if 0 < each.operator.calls <= each.evaluations]
    means = [each.total_ns / each.evaluations for each in simple or ran]
    return 2 * (median(means) if simple else min(means, default=0))
