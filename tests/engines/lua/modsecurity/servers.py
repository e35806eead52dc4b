"""Rules with scripts, in the native engine and in the real ones, which run them unconfined."""

import ctypes
import os
import re
from contextlib import contextmanager

from tests import needs
from tests.apache import apache_with
from tests.engines.harness import REPORT, SETTINGS, Seen, outcomes, own_rules, seen_in
from wafsim.engines.modsecurity.library import load_library
from wafsim.engines.modsecurity.session import Session
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.lua_options import LuaOptions

BLOCK = 'SecRuleScript {here}/s.lua "id:1,phase:2,deny,log"\n'


def write_rules(folder, text, script=None, files=None):
    """`{here}` stands for the folder, and `script` becomes s.lua."""
    given = {"rules.conf": text, **({"s.lua": script} if script else {}), **(files or {})}
    for name, content in given.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content.replace("{here}", str(folder)))
    return folder / "rules.conf"


def open_rules(path, dialect="v3", engine="native", basis=None, **lua):
    options = EngineOptions((str(path),), dialect, basis=basis, lua=LuaOptions(**lua))
    return engine_spec(engine, options).open()


def open_script(folder, script, rules=BLOCK, files=None, **options):
    return open_rules(write_rules(folder, SETTINGS + rules, script, files), **options)


def library_session(path):
    needs.libmodsecurity()
    library, error = load_library(None), ctypes.c_char_p()
    rules = library.msc_create_rules_set()
    assert library.msc_rules_add_file(rules, os.fsencode(path), error) >= 0, error.value
    return Session(library, rules)


def reporting(folder, text, script, files=None):
    return write_rules(folder, SETTINGS + text + REPORT, script, files)


def native(path, dialect, **lua):
    """A function from an exchange to what the rules made of it, as in the harness."""
    engine, transactions = open_rules(path, dialect, **lua), []
    save = engine._timeline.save
    engine._timeline.save = lambda transaction: (
        transactions.append(transaction),
        save(transaction),
    )

    def see(exchange):
        (outcome,) = outcomes(engine, [exchange])
        out = transactions.pop().tx.value(b"out") or b""
        return Seen(own_rules(outcome.logged_rules), outcome.blocked, out)

    return see


@contextmanager
def real(path, dialect):
    if dialect == "v3":
        session = library_session(path)

        def see(exchange):
            transcript = session.run(exchange, Heartbeat())
            ids = re.findall(rb'\[id "(\d+)"\]', b"".join(transcript.lines))
            rules = list(dict.fromkeys(map(bytes.decode, ids)))
            return seen_in(rules, transcript.intervened, transcript.lines)

        yield see
        return
    with apache_with(path) as apache:

        def see(exchange):
            answer = apache.send(exchange)
            return seen_in(answer.rules, answer.blocked, answer.alerts)

        yield see
