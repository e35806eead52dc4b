"""Sampled runs made in this process, on a clock that only the timed requests move."""

import json
import random
from collections import Counter
from contextlib import closing
from dataclasses import replace

from wafsim.engines.protocol import BatchResult
from wafsim.model.cost import PARSING, RuleCost, Totals, Work
from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Match, Outcome
from wafsim.model.rules import EngineInfo, LoadedRules, RuleInfo
from wafsim.replay.budget.sampler import Budget, BudgetSampler
from wafsim.runs.facts import Facts, Host
from wafsim.runs.recorder import Recorder

MS = 1_000_000
JSON = ((b"Content-Type", b"application/json"),)
OUTSIDE_NS = 100_000
SECONDS_A_BATCH = 0.005


class Priced:
    """An engine and its worker. A request's id holds each rule's time, as JSON. The first request
    of a batch takes `cold` times as long.
    """

    def __init__(self, name="priced", cold=1, **info):
        info = {"basis": "modeled", "times_rules": True, "sees_silent_rules": True} | info
        rules = tuple(map(RuleInfo, ("head", "body", "attack")))
        self.loaded = LoadedRules(EngineInfo(name, "1", **info), rules)
        self.now, self.paces, self.cold = 0.0, {}, cold

    def wait_until_open(self):
        return self.loaded

    def verdict(self, exchange):
        is_attack = b"attack" in exchange.uri
        return Outcome(blocked=is_attack, matches=(Match("attack"),) * is_attack)

    def judge(self, batch):
        outcomes = list(map(self.verdict, batch))
        matches = Counter(match.rule for each in outcomes for match in each.matches)
        return BatchResult(outcomes, Totals(matches))

    def run(self, batch):
        result, self.now = self.judge(batch), self.now + SECONDS_A_BATCH
        for place, exchange in enumerate(batch):
            if result.outcomes[place].status != "finished":
                continue
            factor = 1 if place else self.cold
            times = {rule: factor * ns for rule, ns in json.loads(exchange.id).items()}
            for rule, ns in times.items():
                cost = result.totals.rules.setdefault(rule, RuleCost())
                cost.add(RuleCost(1, Work(1, 1, ns // 3), operator=Work(1, 1, ns - ns // 3)))
            result.totals.outside_ns[PARSING] += OUTSIDE_NS
            cost_ns = sum(times.values()) + OUTSIDE_NS
            result.outcomes[place] = replace(result.outcomes[place], cost_ns=cost_ns, rule_ns=times)
            self.now += cost_ns / 1e9
        return result


def priced(uri, body=b"", /, **times):
    times = {rule: round(ns) for rule, ns in times.items()}
    return Exchange(b"POST" if body else b"GET", uri, headers=JSON, body=body, id=json.dumps(times))


def numbered(exchanges):
    return [replace(each, position=Position("t", n), time=n) for n, each in enumerate(exchanges, 1)]


def shop(count=2000):
    """Pages, cheaper images, attacks, small orders, and two huge ones with a fifth of the time."""
    draw = random.Random(1)

    def one(number):
        head = draw.lognormvariate(0, 0.3) * MS
        if number % (count // 2) == 17:
            return priced(b"/import", b"1," * 9000, head=head, body=count * 0.16 * MS + head)
        if number % 20 == 3:
            values = draw.randint(8, 30)
            return priced(b"/order", b"1," * values, head=head, body=values * head / 4)
        if number % 100 == 4:
            return priced(b"/attack", head=head, attack=head / 2)
        return priced(b"/a/b.png", head=head / 2) if number % 2 else priced(b"/a/index", head=head)

    return numbered(map(one, range(count)))


def run_on_budget(exchanges, seconds, worker=None, judge=None, seed=0, task=500, **facts):
    """None if all requests fit. `judge` gives the verdicts."""
    worker = worker or Priced()
    judge = judge or worker
    recorder = Recorder(judge.loaded)
    with closing(BudgetSampler(worker, Budget(seconds, seed=seed), clock=lambda: worker.now)) as it:
        for start in range(0, len(exchanges), task):
            batch, lot = exchanges[start : start + task], it.lot()
            result = judge.judge(batch)
            lot.offer(batch, result.outcomes)
            recorder.add(batch, result.outcomes, result.totals)
            it.absorb(lot, range(start + 1, start + len(batch) + 1))
        facts = Facts("0", 0.0, judge.loaded.engine, Host.current(), False, **facts)
        it.finish(recorder, facts)
        return None if it.all_fit else recorder.finish(facts)


def run_in_full(exchanges):
    worker = Priced()
    recorder, result = Recorder(worker.loaded), worker.run(exchanges)
    recorder.add(exchanges, result.outcomes, result.totals)
    return recorder.finish(Facts("0", 0.0, worker.loaded.engine, Host.current(), True))
