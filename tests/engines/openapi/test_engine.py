import copy
import json
import random
from collections import Counter
from itertools import count

import pytest

from tests.engines.openapi.agreement.cases import Cases
from tests.engines.openapi.agreement.documents import every_style
from tests.engines.openapi.support import JSON, document, open_engine, request
from tests.needs import PROJECT
from wafsim.engines.openapi import engine as engine_module
from wafsim.engines.openapi import meter
from wafsim.engines.openapi.stopwatch import Stopwatch
from wafsim.engines.protocol import Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.traffic import Source, Traffic

SHOP = PROJECT / "rules/openapi/shop.yaml"
CART = request("POST /api/cart", JSON | {"Cookie": "session=1"}, '{"product": 1, "quantity": 1}')


def test_rules_name_their_place_and_parts():
    rules = {rule.id: rule for rule in open_engine(SHOP).loaded.rules}
    lines = SHOP.read_text().splitlines()
    for name, text, parts in [
        ("search:route", "get:", ("method", "uri")),
        ("search:query.q", "- name: q", ("uri",)),
        ("showProduct:path.product", "Product:", ("uri",)),
        ("addToCart:security", "security: [{ session: [] }]", ("header:cookie",)),
        ("addToCart:body", "requestBody:", ("body",)),
        ("home:response", "responses:", ("response.headers", "response.body")),
    ]:
        assert (lines[rules[name].line - 1].strip(), rules[name].parts) == (text, parts)


def test_costs_add_up_and_timing_changes_no_verdict():
    sources = ["traces/demo-site.pcap", "corpora/benign.jsonl", "corpora/attacks.jsonl"]
    batch = list(Traffic([Source(str(PROJECT / name)) for name in sources]))
    engine = open_engine(SHOP)
    timed, plain = (engine.run(batch, is_timed, Heartbeat()) for is_timed in (True, False))
    assert [each.matches for each in timed.outcomes] == [each.matches for each in plain.outcomes]
    assert {each.cost_ns for each in plain.outcomes} == {None}
    totals, total = timed.totals, sum(each.cost_ns for each in timed.outcomes)
    by_rule = Counter()
    for outcome in timed.outcomes:
        by_rule.update(outcome.rule_ns)
    assert by_rule == {rule: cost.total_ns for rule, cost in totals.rules.items()}
    assert by_rule.total() + totals.outside_ns.total() == total
    assert sum(ns for name, ns in totals.figures.items() if "_ns:" in name) == total
    assert totals.noise.comparisons


class _Unpaused:
    def paused_ns(self):
        return 0


@pytest.fixture
def clock(monkeypatch):
    """Each reading takes 7 ns, and parsing JSON takes the next of `clock.parsing`."""
    from wafsim.engines.openapi.checks import content

    class Clock:
        now, parsing = 0, iter(())

        def __call__(self):
            self.now += 7
            return self.now

        def parse(self, data):
            self.now += next(self.parsing)
            return json.loads(data)

    made = Clock()
    monkeypatch.setattr(engine_module, "Stopwatch", lambda: Stopwatch(made))
    monkeypatch.setattr(content, "parse_json", made.parse)
    monkeypatch.setattr(meter, "PreemptionWatch", _Unpaused)
    return made


def test_neither_the_clock_nor_a_first_use_is_charged(clock):
    clock.parsing = (10**6 if number == 0 else 500 for number in count())
    # The warm-up takes its requests from the start, so it does not reach the last.
    result = open_engine(SHOP).run([request("GET /")] * 8 + [CART], True, Heartbeat())
    assert [outcome.cost_ns for outcome in result.outcomes] == [0] * 8 + [500]
    parsing = result.totals.rules["addToCart:body"].transformations["JSON"]
    assert (parsing.calls, parsing.size, parsing.ns) == (1, len(CART.body), 500)
    assert result.totals.figures["parsing_ns:addToCart:route"] == 500


def test_a_preempted_request_is_measured_again(clock, monkeypatch):
    engine, clock.parsing = open_engine(SHOP), count()
    engine.run([request("GET /")] * 8 + [CART], True, Heartbeat())
    clock.parsing, pauses = iter([10**6, 500]), iter([10**6])
    monkeypatch.setattr(_Unpaused, "paused_ns", lambda _: next(pauses, 0))
    result = engine.run([CART], True, Heartbeat())
    assert result.outcomes[0].cost_ns == 500
    assert result.totals.rules["addToCart:body"].evaluations == 1


def test_options_of_other_engines_are_noted():
    loaded = open_engine(SHOP, basis="modeled", paranoia=2).loaded
    assert loaded.engine.basis == "measured"
    assert [note.split()[0] for note in loaded.notes] == ["--basis", "--paranoia"]


_DEBRIS = [*(bytes([each]) for each in b'[]{}"%;,=&.\\/\r\n\0\xff'), b"", b"[]", b"%FF", b"1e999"]


def _damaged(data, draw):
    for _ in range(draw.randint(0, 2)):
        at = draw.randint(0, len(data))
        data = data[:at] + draw.choice(_DEBRIS) + data[at + draw.randint(0, 2) :]
    return data


def test_damaged_traffic_gets_a_verdict(gateway):
    root, draw = every_style("3.1.0"), random.Random(0)
    cases, batch = Cases(root, 0), []
    for case in (each for operation in cases.operations() * 8 for each in cases.of(*operation, 2)):
        exchange = case.exchange()
        head, tail = exchange.uri[:-8], _damaged(exchange.uri[-8:], draw)
        exchange.uri, exchange.body = head + tail, _damaged(exchange.body, draw)
        exchange.headers = tuple((name, _damaged(value, draw)) for name, value in exchange.headers)
        batch.append(exchange)
    api = gateway(root["paths"], components=root["components"], servers=root["servers"])
    outcomes = api.engine.run(batch, False, Heartbeat()).outcomes
    assert {outcome.http_status for outcome in outcomes} >= {None, 400, 401, 404, 405, 415}


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def test_a_damaged_document_loads_or_gets_a_message(tmp_path):
    whole, draw, refused = every_style("3.0.3"), random.Random(0), 0
    wrong = [None, True, -1, "x", "#", [], [None], [[]], {}, {"$ref": "#"}, {"x": {}}, {"x": None}]
    path = tmp_path / "api.json"
    for _ in range(300):
        paths = dict(draw.sample(sorted(whole["paths"].items()), 4))
        root = copy.deepcopy(document(paths, "3.0.3", components=whole["components"]))
        for parent, key in draw.sample(list(_places(root)), 3):
            parent[key] = draw.choice(wrong)
        path.write_text(json.dumps(root))
        try:
            open_engine(path)
        except WafsimError as error:
            refused += error.position.file == str(path)
    assert 30 < refused < 270
