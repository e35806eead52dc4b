"""A run's tables as pandas frames. Their columns and types are the same for every run.

Every type can hold NA, which stands for what the run cannot tell. All text is printable.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

import pandas as pd

from wafsim.analysis.excerpts import Masking
from wafsim.analysis.false_positives import judge_labels
from wafsim.analysis.ranking import RuleRow, rank_rules, rank_transformations
from wafsim.analysis.requests import shown_uri
from wafsim.model.display import MASK, printable
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

_ROWS_AT_ONCE = 50_000
_TEXTS_REMEMBERED = 2**16
_LATEST_SECOND = 2**33


class Frame(pd.DataFrame):
    """In a notebook, MathJax would take what stands between two dollar signs for a formula."""

    @property
    def _constructor(self) -> type["Frame"]:
        return Frame

    def _repr_html_(self) -> str | None:
        # pandas has an option for this, but its 2.2 knows only the class of MathJax 2.
        table = super()._repr_html_()  # type: ignore[misc]
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>' if table else None


Column = Callable[[Sequence[Any]], Any]


def _typed(kind: Any) -> Column:
    return lambda values: pd.array(values, dtype=kind)


def _texts(shown: Callable[[Any], str]) -> Column:
    """Equal values share one string, which also saves masking each anew."""
    remembered = lru_cache(_TEXTS_REMEMBERED)(lambda value: None if value is None else shown(value))
    return lambda values: pd.array(list(map(remembered, values)), dtype="string")


def _stored(value: str | bytes) -> str:
    return printable(restored(value))


def _times(values: Sequence[Any]) -> Any:
    seconds = pd.Series(values, dtype=float)
    microseconds = (seconds.where(seconds.abs() < _LATEST_SECOND) * 1e6).round()
    return pd.to_datetime(microseconds, unit="us", utc=True).dt.as_unit("us").array


_WHOLE, _FRACTION, _FLAG = _typed("Int64"), _typed("Float64"), _typed("boolean")


def _frame(columns: Mapping[str, Column], rows: Iterable[Sequence[Any]]) -> Frame:
    def part(some: Sequence[Sequence[Any]]) -> Frame:
        cells = zip(*some, strict=True) if some else [()] * len(columns)
        pairs = zip(columns.items(), cells, strict=True)
        return Frame({name: column(list(values)) for (name, column), values in pairs})

    remaining = iter(rows)
    parts = [part(some) for some in iter(lambda: list(islice(remaining, _ROWS_AT_ONCE)), [])]
    return Frame(pd.concat(parts, ignore_index=True)) if parts else part([])


def _rules(run: Run, _show_secrets: bool) -> Frame:
    text = _texts(printable)
    names = {"id": text, "file": text, "line": _WHOLE, "phase": _WHOLE, "message": text}
    figures = {
        **dict.fromkeys(("evaluations", "matches", "false_positives"), _WHOLE),
        **dict.fromkeys(("total_ns", "mean_ns"), _WHOLE),
        **dict.fromkeys(("share", "share_low", "share_high"), _FRACTION),
        **dict.fromkeys(("rank_best", "rank_worst"), _WHOLE),
        **dict.fromkeys(("targets_ns", "transform_ns", "operator_ns", "action_ns"), _WHOLE),
        "costliest_variable": text,
        **dict.fromkeys(("total_low_ns", "total_high_ns"), _WHOLE),
    }
    labels, false_positives = judge_labels(run)

    def cells(row: RuleRow) -> tuple[Any, ...]:
        # That a rule which could not run matched nothing and took no time says nothing.
        reason = run.rules[row.id].not_evaluated
        known = [None] * len(figures) if reason else attrgetter(*figures)(row)
        return *attrgetter(*names)(row), *known, reason

    rows = map(cells, rank_rules(run, false_positives))
    frame = _frame(names | figures | {"not_evaluated": text}, rows)
    if not (labels and labels.benign):
        frame["false_positives"] = _WHOLE([None] * len(frame))
    return frame


def _transformations(run: Run, _show_secrets: bool) -> Frame:
    columns = {
        "name": _texts(printable),
        **dict.fromkeys(("calls", "bytes", "total_ns"), _WHOLE),
        "share": _FRACTION,
    }
    return _frame(columns, map(attrgetter(*columns), rank_transformations(run)))


def _requests(run: Run, show_secrets: bool) -> Frame:
    def shown_host(host: bytes) -> str:
        # A Host header should hold no user and password, but a client can send anything.
        _, at, name = host.rpartition(b"@")
        return printable(host) if show_secrets or not at else f"{MASK}@{printable(name)}"

    columns = {
        "number": _WHOLE,
        "id": _texts(_stored),
        "time": _times,
        "client": _texts(_stored),
        "method": _texts(printable),
        "host": _texts(shown_host),
        "uri": _texts(lambda uri: shown_uri(uri, show_secrets, run)),
        **dict.fromkeys(("request_bytes", "response_status"), _WHOLE),
        **dict.fromkeys(("label", "status"), _texts(_stored)),
        "blocked": _FLAG,
        "blocking_rule": _texts(_stored),
        **dict.fromkeys(("inbound_score", "outbound_score", "cost_ns"), _WHOLE),
        "weight": _FRACTION,
    }
    # A request that did not finish has no verdict.
    sources = {"blocked": "CASE status WHEN 'finished' THEN blocked END"}
    selection = ", ".join(sources.get(name, name) for name in columns)
    return _frame(columns, run.query(f"SELECT {selection} FROM requests ORDER BY number"))


def _matches(run: Run, show_secrets: bool) -> Frame:
    columns = {
        "number": _WHOLE,
        **dict.fromkeys(("request", "label", "rule"), _texts(_stored)),
        "variable": _texts(Masking(show_secrets, run.facts.secret_names).name),
        "score": _WHOLE,
        "logs": _FLAG,
        "evidence": _texts(_stored),
    }
    rows = run.query(
        "SELECT number, id, label, rule, (SELECT variable FROM hits WHERE request = number"
        " AND hits.rule = matches.rule AND length(variable) ORDER BY rowid LIMIT 1), score, logs,"
        " evidence FROM matches JOIN requests ON number = request ORDER BY number, matches.rowid"
    )
    return _frame(columns, rows)


FRAMES: Mapping[str, Callable[[Run, bool], Frame]] = {
    "rules": _rules,
    "transformations": _transformations,
    "requests": _requests,
    "matches": _matches,
}
