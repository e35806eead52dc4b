"""Small rule sets and requests, run in this process by the native engine or by a real one."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests import needs
from tests.apache import apache_with
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.ruleset import load_rules

SETTINGS = "SecRuleEngine On\nSecRequestBodyAccess On\nSecResponseBodyAccess On\n"
PARSERS = """\
SecRule REQUEST_HEADERS:Content-Type "@contains json" \\
    "id:9001,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
SecRule REQUEST_HEADERS:Content-Type "@contains xml" \\
    "id:9002,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
"""
FORM = b"application/x-www-form-urlencoded"
HOST = (b"Host", b"shop.example")

# Rules append to TX:out. These carry it out of a real engine, in messages that Apache does not cut.
REPORT = "".join(
    f'SecRule TX:out "@rx ^.{{{800 * piece}}}(.{{1,800}})" '
    f"\"id:9999{piece},phase:5,pass,log,capture,t:none,t:hexEncode,msg:'OUT%{{TX.1}}'\"\n"
    for piece in range(10)
)


class Seen(NamedTuple):
    rules: list[str]
    blocked: bool
    out: bytes


def get(uri=b"/", *headers, **fields):
    return Exchange(b"GET", uri, headers=(HOST, *headers), **fields)


def post(content_type, body, uri=b"/", **fields):
    headers = (HOST, (b"Content-Type", content_type), (b"Content-Length", b"%d" % len(body)))
    return Exchange(b"POST", uri, headers=headers, body=body, **fields)


@contextmanager
def rule_file(text, files=None):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for name, content in {"rules.conf": text.encode(), **(files or {})}.items():
            Path(folder, name).write_bytes(content)
        yield str(Path(folder, "rules.conf"))


def open_engine(text, dialect="v3", engine="native", files=None, timed=False, **options):
    if engine == "modsecurity":
        needs.libmodsecurity()
    with rule_file(text, files) as path:
        return engine_spec(engine, EngineOptions((path,), dialect, timed=timed, **options)).open()


def outcomes(engine, exchanges, timed=False):
    return engine.run(exchanges, timed, Heartbeat()).outcomes


def outcome(text, exchange, dialect="v3", engine="native", files=None):
    return outcomes(open_engine(text, dialect, engine, files), [exchange])[0]


def dump(targets, phase=2, first_id=1, steps=""):
    """Rules that append the name and the value, in hexadecimal, of all that `targets` select."""
    return "".join(
        f'SecRule {target} "@unconditionalMatch" "id:{number},phase:{phase},pass,nolog,{steps}'
        "t:hexEncode,setvar:'tx.out=%{tx.out} %{MATCHED_VAR_NAME}~%{MATCHED_VAR}'\"\n"
        for number, target in enumerate(targets, first_id)
    )


def native(text, dialect, files=None):
    """A function from an exchange to what the native engine makes of it."""
    with rule_file(text + REPORT, files) as path:
        plan = compile_plan(load_rules([path], dialect_named(dialect)))
    evaluator = Evaluator(plan, Persistence(3600, hashed=False))

    def see(exchange):
        transaction = evaluator.evaluate(exchange, 0.0)
        rules = [match.rule for match in transaction.matches if match.logs]
        out = transaction.tx.value(b"out") if "99990" in rules else b""
        return Seen(own_rules(rules), transaction.blocked, out)

    return see


@contextmanager
def real(text, dialect, files=None):
    """The same for libmodsecurity (v3) or Apache (v2)."""
    if dialect == "v3":
        engine = open_engine(text + REPORT, engine="modsecurity", files=files)

        def see(exchange):
            (result,) = outcomes(engine, [exchange])
            return seen_in(result.logged_rules, result.blocked, engine._session._lines)

        yield see
        return
    with rule_file(text + REPORT, files) as path, apache_with(path) as apache:

        def see(exchange):
            answer = apache.send(exchange)
            return seen_in(answer.rules, answer.blocked, answer.alerts)

        yield see


def seen_in(rules, blocked, lines):
    pieces = re.findall(rb'\[id "9999\d"\].*?\[msg "OUT([0-9a-f]*)', b"".join(lines))
    return Seen(own_rules(rules), blocked, bytes.fromhex(b"".join(pieces).decode()))


def own_rules(rules):
    return [rule for rule in rules if not re.fullmatch(r"9999\d", rule)]
