"""Damaged audit and error logs give exchanges or a WafsimError, never a traceback."""

import json
import random
from contextlib import suppress

import pytest

from tests.traffic.audit import writers as w
from tests.traffic.audit.test_concurrent import INDEX_LINES, entry, index_lines, put
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from wafsim.model.errors import WafsimError
from wafsim.traffic import Source, Traffic

MULTIPART = (w.HOST, (b"Content-Type", b"multipart/form-data; boundary=b"))
TRAILER = b'Message: %s\nSanitised-Args: "a".\n%s' % (w.v2_alert(), w.PRODUCER)
RECORDS = [
    w.v2_record("/", ["a=*"], messages=[w.v2_alert().decode()], sanitized={"args": ["a"]}),
    w.v3_record(body="a", code=403, rules=[("10", "")]),
    w.coraza_record("a", messages=[{"error_message": w.coraza_alert().decode()}]),
    w.ocsf_record(),
]
SEEDS = {
    "v2": w.v2_entry(b"/?a=*", b"a=\n" + w.v3_entry(), H=TRAILER, E=b"ok")
    + w.v2_entry(headers=MULTIPART, I=b"a=1", J=b'1,2,"f","t"\n'),
    "v3": w.v3_entry(b"/", b"a=1", H=w.v3_alert() + b"\n", E=b"\\x0a\n") * 2,
    "coraza": b"".join(
        w.coraza_entry(version, b"/", b"a\n", None, [w.coraza_alert()], "ABCFHKZ", seed)
        for version, seed in (("3.8", b"a"), ("3.7", b"b"), ("3.3", b"c"))
    ),
    "json": b"".join(map(w.line, RECORDS)),
    "array": json.dumps(RECORDS, indent=1).encode(),
    "nginx": w.nginx_line(w.v3_alert(words=b"m" * 3000))
    + w.nginx_line(w.v3_alert(), more=b', host: "a", referrer: "b"') * 2,
    "apache": w.apache_line(w.v2_alert(), more=b", referer: a") * 2 + w.coraza_alert(),
}


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(load, name):
    chance = random.Random(name)
    assert sum(count_exchanges(load, damaged(SEEDS[name], chance)) for _ in range(ROUNDS)) > 0


@pytest.mark.parametrize("name", ["v2", "coraza", "nginx"])
def test_lines_lost_and_out_of_order(load, name):
    chance, lines = random.Random(name), SEEDS[name].splitlines(keepends=True)

    def shuffled():
        starts = chance.choices(range(len(lines)), k=8)
        return b"".join(line for at in starts for line in lines[at : at + chance.randint(1, 9)])

    assert sum(count_exchanges(load, shuffled()) for _ in range(ROUNDS)) > 0


def test_json_values_of_any_type(load):
    chance = random.Random(3)
    odd = [None, True, -1, 1e308, 10**30, "", "\ud800", [], [[]], [{}], {}, {"a": {"b": 1}}]

    def changed(value):
        if chance.random() < 0.08:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: changed(each) for key, each in value.items()}
        return list(map(changed, value)) if isinstance(value, list) else value

    logs = ("\n".join(json.dumps(changed(each)) for each in RECORDS) for _ in range(ROUNDS))
    assert sum(count_exchanges(load, log.encode()) for log in logs) > 0


def test_damaged_stores(tmp_path):
    chance, found = random.Random(4), 0
    for _ in range(ROUNDS):
        put(tmp_path / "index", damaged(index_lines("ab", chance.choice([*INDEX_LINES])), chance))
        for name, seed in (("a", "v3"), ("b", "json")):
            put(entry(tmp_path, name), damaged(SEEDS[seed], chance))
        with suppress(WafsimError):
            found += len(list(Traffic([Source(str(tmp_path))])))
    assert found > 0
