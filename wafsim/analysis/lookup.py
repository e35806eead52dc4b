"""Finds a request or a rule by the id that a user typed, or says which ones come close."""

from collections.abc import Iterable
from difflib import get_close_matches

from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.runs.run import Run
from wafsim.runs.schema import restored, stored

_SUGGESTED = 5
_NEIGHBOURS = 200
_COMPARED_LENGTH = 200


def find_request(run: Run, request: str, occurrence: int | None) -> tuple[int, int, int]:
    """Its number, which of the requests with this id it is, and how many there are.

    Without `occurrence`, it is the first that was blocked, or else the first.
    """
    key = stored(request)
    count = run.value("SELECT count(*) FROM requests WHERE id = ?", (key,))
    if not count:
        raise _unknown("request", request, _ids_near(run, request))
    if occurrence is not None and occurrence > count:
        raise WafsimError(f"this run has only {counted(count, 'request')} with the id '{request}'")
    order = "number" if occurrence else "blocked DESC, number"
    sql = f"SELECT number FROM requests WHERE id = ? ORDER BY {order} LIMIT 1 OFFSET ?"
    number = run.value(sql, (key, (occurrence or 1) - 1))
    sql = "SELECT count(*) FROM requests WHERE id = ? AND number <= ?"
    return number, run.value(sql, (key, number)), count


def unknown_rule(run: Run, rule: str) -> WafsimError:
    return _unknown("rule", rule, run.rules)


def _ids_near(run: Run, request: str) -> list[str]:
    queries = (
        "SELECT DISTINCT id FROM requests WHERE id > ?1 ORDER BY id LIMIT ?2",
        "SELECT DISTINCT id FROM requests WHERE id < ?1 ORDER BY id DESC LIMIT ?2",
        "SELECT id FROM requests WHERE instr(lower(id), lower(?1)) LIMIT ?2",
    )
    rows = (row for sql in queries for row in run.query(sql, (stored(request), _NEIGHBOURS)))
    return [restored(each) for (each,) in rows]


def _unknown(noun: str, wanted: str, known: Iterable[str]) -> WafsimError:
    ids = list(dict.fromkeys(each[:_COMPARED_LENGTH] for each in known))
    wanted = wanted[:_COMPARED_LENGTH]
    containing = [each for each in ids if wanted and wanted.lower() in each.lower()]
    near = list(dict.fromkeys(containing + get_close_matches(wanted, ids, _SUGGESTED)))
    hint = ""
    if near or ids:
        lead = "did you mean" if near else "its ids are such as"
        hint = f"; {lead} {', '.join((near or ids)[:_SUGGESTED])}{'?' * bool(near)}"
    return WafsimError(f"this run has no {noun} '{wanted}'{hint}")
