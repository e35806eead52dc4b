"""Compares wafsim's verdicts on generated cases with what was intended, and with openapi-core's."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

from tests.engines.openapi.agreement.cases import Cases
from tests.engines.openapi.agreement.differences import FALSE_ACCEPTANCES, FALSE_REJECTIONS
from tests.engines.openapi.agreement.oracle import Oracle
from tests.engines.openapi.support import causes, open_engine
from wafsim.engines.protocol import Heartbeat

_FAULTS_A_CASE = 3


@dataclass
class Tally:
    """`rejected_anyway` are faulty cases that openapi-core rejects without their fault too."""

    accepted: int = 0
    rejected: int = 0
    rejected_anyway: int = 0
    listed: Counter = field(default_factory=Counter)
    unexplained: list = field(default_factory=list)

    @property
    def cases(self):
        agreed = self.accepted + self.rejected + self.rejected_anyway
        return agreed + self.listed.total() + len(self.unexplained)


def written(root, folder):
    path = folder / "api.json"
    path.write_text(json.dumps(root))
    return path


def compare(path, root, draws, seed=0):
    """Draws so many operations, each of them before any a second time."""
    engine, oracle, cases, tally = open_engine(path), Oracle(root), Cases(root, seed), Tally()
    operations = cases.operations()
    random.Random(seed).shuffle(operations)
    for number in range(draws):
        for case in cases.of(*operations[number % len(operations)], _FAULTS_A_CASE):
            exchange = case.exchange()
            outcome = engine.run([exchange], False, Heartbeat()).outcomes[0]
            errors = oracle.errors(exchange)
            if case.fault is None:
                takes_the_valid_one = not errors
            if not _is_as_intended(case, outcome):
                tally.unexplained.append(("wafsim", case.fault, causes(outcome), exchange))
            elif outcome.blocked != bool(errors):
                if reason := _reason(case, errors):
                    tally.listed[reason] += 1
                else:
                    tally.unexplained.append(("openapi-core", case.fault, errors, exchange))
            elif not errors:
                tally.accepted += 1
            elif takes_the_valid_one:
                tally.rejected += 1
            else:
                tally.rejected_anyway += 1
    return tally


def _is_as_intended(case, outcome):
    """A faulty case must be rejected for the value that has the fault."""
    if case.fault is None or not outcome.blocked:
        return outcome.blocked == (case.fault is not None)
    if case.subject == ("route",):
        return outcome.blocking_rule == f"unknown-{case.fault}"
    check = "security" if case.fault == "no credentials" else ".".join(case.subject)
    return any(match.rule.endswith(f":{check}") for match in outcome.matches)


def _reason(case, errors):
    if not errors:
        return next((each.reason for each in FALSE_ACCEPTANCES if each.explains(case)), None)
    reasons = [
        next((each.reason for each in FALSE_REJECTIONS if each.explains(case, error)), None)
        for error in errors
    ]
    return reasons[0] if all(reasons) else None
