"""Compiles the actions that change a transaction's variables."""

from wafsim.engines.native.controls import Controls
from wafsim.engines.native.numbers import read_int_or_zero, read_wrapped_int, wrap_int
from wafsim.engines.native.persistent import OpenCollection
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.engines.native.variables import Template, compile_template
from wafsim.engines.seclang_rules import adds_score
from wafsim.seclang.actions import Assignment, parse_assignment, split_control
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Action, to_bytes
from wafsim.seclang.vocabulary import SEVERITIES

_NAMED_COLLECTIONS = {
    "setsid": ("SESSION", "SESSIONID"),
    "setuid": ("USER", "USERID"),
    "setrsc": ("RESOURCE", None),
}


def compile_action(
    action: Action, dialect: Dialect, controls: Controls, in_secrule: bool
) -> Effect | None:
    """None for an action that describes the rule, steers the flow or only shapes a log."""
    value = action.value or ""
    match action.name:
        case "setvar":
            return set_variable(parse_assignment(value), dialect, in_secrule)
        case "expirevar":
            return _expire_variable(parse_assignment(value), dialect)
        case "deprecatevar":
            return _decay_variable(parse_assignment(value), dialect)
        case "initcol":
            collection, _, key = value.partition("=")
            return _open_collection(collection.upper(), None, compile_template(key, dialect))
        case "setsid" | "setuid" | "setrsc":
            return _open_collection(
                *_NAMED_COLLECTIONS[action.name], compile_template(value, dialect)
            )
        case "setenv":
            return _set_environment(compile_template(value, dialect))
        case "severity":
            return _raise_severity(severity_number(value))
        case "ctl":
            return controls.compile(*split_control(value))
    return None


def severity_number(value: str) -> int:
    return int(value) if value.isdigit() else SEVERITIES.index(value.lower())


def set_variable(
    assignment: Assignment, dialect: Dialect, sees_rule: bool = False, expands: bool = True
) -> Effect:
    def template(text: str, sees_rule: bool) -> Template:
        if expands:
            return compile_template(text, dialect, sees_rule=sees_rule)
        return lambda _: to_bytes(text)

    name = assignment.collection
    key_of = template(assignment.key, sees_rule)
    # libmodsecurity expands the key again to read a counter, this time without RULE.
    old_key_of = template(assignment.key, False)
    value_of = template("1" if assignment.value is None else assignment.value, sees_rule)
    # ModSecurity 2 looks for the sign after it has expanded the macros, and 3 before.
    may_count = dialect.counters_stay_positive or (assignment.value or "").startswith(("+", "-"))
    read = read_wrapped_int if dialect.counters_stay_positive else read_int_or_zero
    scores = adds_score(assignment)

    def delete(transaction: Transaction) -> None:
        if store := transaction.store(name):
            store.delete(key_of(transaction))

    def assign(transaction: Transaction) -> None:
        store = transaction.store(name)
        if store is None:
            return
        key, value = key_of(transaction), value_of(transaction)
        if may_count and value.startswith((b"+", b"-")):
            if dialect.counters_stay_positive:
                step = read(value)
            else:
                step = read(value[1:]) * (1 if value.startswith(b"+") else -1)
            total = wrap_int(read(store.value(old_key_of(transaction).lower()) or b"0") + step)
            value = b"%d" % (max(total, 0) if dialect.counters_stay_positive else total)
            if scores:
                transaction.scores_added[key] = transaction.scores_added.get(key, 0) + step
        store.set(key, value)

    return delete if assignment.deletes else assign


def _expire_variable(assignment: Assignment, dialect: Dialect) -> Effect:
    key_of = compile_template(assignment.key, dialect)
    seconds_of = compile_template(assignment.value or "1", dialect)

    def expire(transaction: Transaction) -> None:
        store = transaction.store(assignment.collection)
        if isinstance(store, OpenCollection):
            seconds = read_wrapped_int(seconds_of(transaction))
            store.expire(key_of(transaction), transaction.now + seconds)

    return expire


def _decay_variable(assignment: Assignment, dialect: Dialect) -> Effect:
    key_of = compile_template(assignment.key, dialect)
    rate_of = compile_template(assignment.value or "1", dialect)

    def decay(transaction: Transaction) -> None:
        store, key = transaction.store(assignment.collection), key_of(transaction)
        if not isinstance(store, OpenCollection) or (value := store.value(key.lower())) is None:
            return
        amount, _, period = rate_of(transaction).partition(b"/")
        elapsed = int(transaction.now) - int(store.record.updated)
        periods = max(elapsed, 0) // max(read_wrapped_int(period), 1)
        if loss := read_wrapped_int(amount) * periods:
            store.set(key, b"%d" % max(read_wrapped_int(value) - loss, 0))

    return decay


def _open_collection(collection: str, variable: str | None, key_of: Template) -> Effect:
    def open_collection(transaction: Transaction) -> None:
        key = key_of(transaction)
        transaction.open_store(collection, key)
        if variable:
            transaction.scalars[variable] = key

    return open_collection


def _set_environment(assignment_of: Template) -> Effect:
    def set_environment(transaction: Transaction) -> None:
        key, has_value, value = assignment_of(transaction).partition(b"=")
        if key.startswith(b"!"):
            transaction.environment.delete(key[1:])
        else:
            transaction.environment.set(key, value if has_value else b"1")

    return set_environment


def _raise_severity(severity: int) -> Effect:
    def raise_severity(transaction: Transaction) -> None:
        if severity < int(transaction.scalars["HIGHEST_SEVERITY"]):
            transaction.scalars["HIGHEST_SEVERITY"] = b"%d" % severity

    return raise_severity
