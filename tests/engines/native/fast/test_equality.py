"""The fast path gives the outcomes, counts and state of the profiling path."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.engines.generated_rules import FILES, KEYS, WORDS, Generator
from tests.engines.harness import FORM, HOST, get, open_engine, post
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.fast import prefilter, screen
from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.fast.reads import Scope
from wafsim.engines.protocol import Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Provenance, Response

BATCHES, BATCH = 3, 12


class QuietGenerator(Generator):
    """Like real rule sets: mostly bookkeeping, and silent rules that read only traffic."""

    def rule(self, number):
        head = f"id:{number},phase:{self.pick(self.phases)},pass,nolog"
        kind = self.pick(("watch", "watch", "books", "books", "any"))
        if kind == "any":
            return super().rule(number)
        actions = self.some(
            lambda: self.pick((self.setvar, self.count, self.skip, self.control))(), 0, 1, 2
        )
        if kind == "watch":
            target = "&" * self.one_in(6) + self.pick((self.collection, self.other_variable))()
            test, actions = self.operator(), actions + self.matching(chains=False)
        else:
            target = self.pick(("TX:n", "&TX:m", "TX:1", "TX:n|TX:m", "&TX:n"))
            test = self.pick(("@eq 0", "@ge 1", "!@streq a", "@lt %{tx.m}", "@rx 1"))
        return f'SecRule {target} "{test}" "{",".join(filter(None, [head, *actions]))}"'

    def count(self):
        return self.pick(("setvar:tx.n=+1", "setvar:tx.m=%{tx.n}", "setvar:tx.anomaly_score=+2"))

    def traffic(self):
        """Requests that share most of their parts."""
        exchanges = [self.exchange()]
        for number in range(BATCHES * BATCH - 1):
            exchanges.append(replace(self.varied(self.pick(exchanges)), time=float(number)))
        return exchanges

    def varied(self, exchange):
        word, key = self.pick((*WORDS, "x", "y")).encode(), self.pick(KEYS).encode()
        bare = {"body": b"", "response": replace(exchange.response, body=b"")}
        form = (HOST, (b"Content-Type", self.pick((FORM, FORM, b"application/json"))))
        fresh = self.exchange()
        changes = (
            {},
            {"uri": b"/%s?%s=%s" % (word, key, word)},
            {"uri": exchange.uri + b"x"},
            {"uri": b"http://ab" + exchange.uri},
            {"headers": (HOST, (key, word))},
            {"headers": (*exchange.headers, (self.pick((key, b"Cookie")), word))},
            {"headers": fresh.headers},
            {"client": self.pick(("10.0.0.1", "10.0.0.2", "192.0.2.7"))},
            {"method": b"PUT", "version": b"HTTP/2"},
            {"provenance": Provenance(assumed=frozenset(("headers", "uri")))},
            {"response": Response(self.pick((200, 404)), fresh.response.headers)},
            {"response": Response(200, fresh.response.headers[1:])},
            {"headers": form, "body": b"%s=%s" % (key, word)},
            {"headers": form, "body": b'{"a": "%s"}' % word},
            {"response": replace(exchange.response, body=word)},
            {name: getattr(fresh, name) for name in ("uri", "headers", "body", "response")},
        )
        return replace(exchange, **self.pick((bare, {})) | self.pick(changes))


def example(random):
    generator = random.choice((QuietGenerator, QuietGenerator, Generator))(random)
    rules = generator.rule_set()
    return rules, random.choice(("v3", "v2")), QuietGenerator(random).traffic()


def results(rules, dialect, exchanges, timed):
    engine = open_engine(rules, dialect, files=FILES, basis="measured")
    for start in range(0, len(exchanges), BATCH):
        result = engine.run(exchanges[start : start + BATCH], timed, Heartbeat())
        outcomes = [replace(each, cost_ns=None, rule_ns=None) for each in result.outcomes]
        yield outcomes, result.totals.matches, result.state


def left_behind(transaction):
    matched = transaction.collections.get("MATCHED_VARS")
    return (
        list(transaction.tx.by_key.items()),
        transaction.scalars,
        matched.walk() if matched else [],
        transaction.matched_rules,
        (transaction.skip_count, transaction.skip_marker),
    )


def check(rules, dialect, exchanges):
    exchanges = [replace(each, time=each.time or 0.0) for each in exchanges]
    try:
        engine = open_engine(rules, dialect, files=FILES)
    except WafsimError:
        assert dialect == "v2"  # The generator writes for version 3.
        return
    assert [*results(rules, dialect, exchanges, False)] == [
        *results(rules, dialect, exchanges, True)
    ]
    parts = engine._plan, engine._timeline.persistence
    plain, screened = Evaluator(*parts), ScreenedEvaluator(*parts)
    for number, exchange in enumerate(exchanges):
        fast, slow = screened.evaluate(exchange, 0), plain.evaluate(exchange, 0)
        assert left_behind(fast) == left_behind(slow)
        if number in (0, 5):
            screened.renew()


@settings(max_examples=settings.default.max_examples // 2)
@given(st.integers(0, 2**32))
def test_generated_rules_and_traffic(seed):
    rules, dialect, exchanges = example(Random(seed))
    note(f"{dialect}\n{rules}")
    check(rules, dialect, exchanges)


def test_emptying_the_caches_at_any_moment_changes_nothing(monkeypatch):
    for seed in range(12):
        monkeypatch.setattr(screen, "MOST_BYTES", 3000 * (seed + 1))
        check(*example(Random(seed)))


@pytest.fixture
def scopes(monkeypatch):
    """Counts the requests that were evaluated, by their scope."""
    counts, evaluate = Counter(), ScreenedEvaluator.evaluate

    def counting(self, exchange, now):
        transaction = evaluate(self, exchange, now)
        counts[self.scope] += 1
        return transaction

    monkeypatch.setattr(ScreenedEvaluator, "evaluate", counting)
    return counts


def test_generated_examples_use_every_way_to_a_verdict(scopes):
    total = 0
    for seed in range(30):
        rules, _, exchanges = example(Random(seed))
        total += sum(len(each[0]) for each in results(rules, "v3", exchanges, False))
    assert min(scopes[scope] for scope in Scope) > total / 20
    assert scopes.total() < total * 0.95


def test_requests_that_look_alike_are_evaluated_once(scopes):
    rules = r"""
        SecAction "id:1,phase:1,pass,nolog,setvar:tx.banned=bak"
        SecRule REQUEST_BASENAME "@rx \.(\w+)$" "id:2,phase:1,deny,capture,chain"
            SecRule TX:1 "@within %{tx.banned}" "t:none"
        SecRule ARGS "@contains <" "id:3,phase:2,deny,t:urlDecode"
    """
    engine = open_engine(rules)
    pages = [get(b"/%d.html?n=%d" % (n, n)) for n in range(200)]
    engine.run(pages[:2], False, Heartbeat())
    scopes.clear()
    flagged = [get(b"/1.bak"), get(b"/1.html?n=%3C")] * 50
    outcomes = engine.run(pages + flagged, False, Heartbeat()).outcomes
    assert [each.blocking_rule for each in outcomes] == [None] * 200 + ["2", "3"] * 50
    assert scopes == {Scope.EQUAL: 2}


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_match_limit_is_reached_only_where_the_rule_gets_the_value(dialect):
    rules = r"""
        SecRule REQUEST_URI "@beginsWith /open" "id:1,phase:1,pass,nolog,ctl:ruleRemoveById=2"
        SecRule ARGS "@rx ^(a+)+[<>]" "id:2,phase:2,deny"
    """
    exchanges = [get(path + b"?v=" + b"a" * 40) for path in (b"/shut", b"/open") * 2]
    ((outcomes, _, _),) = results(rules, dialect, exchanges, False)
    assert [len(each.limits) for each in outcomes] == [1, 0, 1, 0]


@pytest.mark.parametrize("length", [1000, 10_000, 100_000, 600_000])
def test_long_values(monkeypatch, length):
    monkeypatch.setattr(prefilter, "_BYTES_TO_PAY_OFF", 3 * length)
    rules = 'SecRule ARGS "@rx select\\s+<" "id:1,phase:1,deny,t:lowercase"'
    ends = (b"SELECT+<", b"select", b"<", b"") * 3
    exchanges = [get(b"/?v=%d%s" % (n, b"a" * length + end)) for n, end in enumerate(ends)]
    ((outcomes, _, _),) = results(rules, "v3", exchanges, False)
    assert [each.blocked for each in outcomes] == [True, False, False, False] * 3


def test_many_values_at_once():
    rules = r"""
        SecRule ARGS "@rx ^(a+)+[<>]" "id:1,phase:1,pass,log,t:lowercase"
        SecRule ARGS|!ARGS:k7 "!@rx ^\w" "id:2,phase:1,pass,log"
        SecRule ARGS:k9 "@rx 9" "id:3,phase:1,pass,log"
    """
    query = b"&".join(b"k%d=%d" % (n, n) for n in range(60))
    extras = (b"", b"&k7=-", b"&x=-", b"&x=A<&y=a>", b"&x=" + b"a" * 30 + b"-<")
    queries = [query.replace(b"=", b"=%d" % n) + extra for n, extra in enumerate(extras)]
    check(rules, "v3", [get(b"/?" + each) for each in queries])


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_long_run_of_matches_leaves_its_trace_in_the_order_of_later_ones(dialect):
    setup = "".join(f'SecRule &TX:x "@eq 0" "id:{n},phase:1,pass,nolog"\n' for n in range(10, 24))
    miss = 'SecRule &TX:x "@eq 1" "id:{},phase:1,pass,nolog"\n'
    last = 'SecRule ARGS "@rx ." "id:30,phase:2,pass,nolog"'
    query = b"&".join(b"%c=1" % letter for letter in b"alwbm")
    check(miss.format(1) + setup + miss.format(2) + last, dialect, [get(b"/?" + query)] * 4)


@pytest.mark.parametrize(
    "rules",
    [
        'SecRule REMOTE_ADDR "@ipMatch 10.0.0.0/8" "id:1,phase:1,pass,log"',
        'SecRule REQUEST_URI "@rx ." "id:1,phase:1,pass,nolog,setvar:tx.anomaly_score=%{ARGS.n}"',
        'SecRule ARGS "@rx \\d" "id:1,phase:1,pass,nolog,setvar:tx.anomaly_score=%{MATCHED_VAR}"',
        'SecRule ARGS "@rx \\d" "id:1,phase:1,pass,nolog,capture,setvar:tx.anomaly_score=%{TX.0}"',
        'SecRule ARGS "!@rx \\d" "id:1,phase:1,pass,nolog,capture"\nSecRule TX:0 "@eq 2" "id:2"',
        'SecRule ARGS "@gt %{tx.n}" "id:1,phase:1,pass,nolog,setvar:tx.n=+1"',
        'SecRule FULL_REQUEST "@contains a: 2" "id:1,phase:2,pass,nolog"',
        'SecRule TIME_EPOCH "@gt 20" "id:1,phase:1,pass,nolog"',
        'SecRule &REQUEST_COOKIES "@eq 3" "id:1,phase:1,pass,nolog"',
        """SecRule ARGS:n "@eq 2" "id:1,phase:1,pass,nolog,ctl:ruleEngine=Off,chain"
               SecRule TX:never "@eq 1" "t:none"
           SecAction "id:2,phase:1,pass,nolog"
           SecAction "id:3,phase:1,pass,nolog"
        """,
        """SecRule ARGS:n "@eq 2" "id:1,phase:1,pass,nolog,ctl:ruleRemoveTargetById=3;TX:a"
           SecAction "id:2,phase:1,pass,nolog,setvar:tx.a=1"
           SecRule TX:a "@eq 1" "id:3,phase:1,pass,nolog"
        """,
    ],
)
@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_what_a_signature_leaves_out_is_not_taken_from_another_request(rules, dialect):
    exchanges = [
        get(
            b"/?n=%d&m=%d" % (number % 3, number % 2),
            (b"a", b"%d" % (number % 5)),
            *[(b"Cookie", b"c=1;" * (1 + number % 7 // 6))] * 2,
            client=f"10.0.0.{number % 11}",
            time=float(number),
        )
        for number in range(150)
    ]
    check(rules, dialect, exchanges)
    check(rules, dialect, [replace(each, headers=each.headers[:2]) for each in exchanges])


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_body_is_not_taken_for_one_that_was_parsed_otherwise(scopes, dialect):
    rules = """
        SecRequestBodyAccess On
        SecRule REQUEST_URI "@streq /api" "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
        SecRule ARGS "@streq bad" "id:2,phase:2,pass,nolog"
    """
    bodies = (b'{"a": "fine%d"}', b'{"a": "bad", "b": %d}', b"a=bad&b=%d", b"a=fine%d")
    draw = Random(0)
    exchanges = [
        post(FORM, draw.choice(bodies) % number, draw.choice((b"/api", b"/form")))
        for number in range(200)
    ]
    assert [*results(rules, dialect, exchanges, False)] == [
        *results(rules, dialect, exchanges, True)
    ]
    assert scopes.total() < len(exchanges) * 0.8
