"""Checks that the hooks see every step in this build of the library, on rules whose work is known.

A compiler may inline a call, and a linker may bind it; the slot is then there, but bypassed.
"""

import ctypes

from wafsim.engines.modsecurity.configuration import load_into_library
from wafsim.engines.modsecurity.probe.addresses import rule_addresses
from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError
from wafsim.engines.modsecurity.probe.probe import Probe
from wafsim.engines.modsecurity.witnesses import Witnesses
from wafsim.engines.protocol import Heartbeat
from wafsim.model.cost import RuleCost
from wafsim.model.exchange import Exchange
from wafsim.seclang.dialect import V3
from wafsim.seclang.parser import parse_text
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.settings import Settings

_RULES = """\
SecRuleEngine On
SecDefaultAction "phase:1,pass,nolog,t:trim"
SecMarker START
SecAction "id:1,phase:1,setvar:tx.a=1"
SecRule ARGS "@streq b" "id:2,phase:1,t:lowercase,chain"
    SecRule REQUEST_METHOD "@rx GET" "t:none"
SecRule ARGS:none "@rx ." "id:3,phase:1"
"""
_REQUEST = Exchange(b"GET", b"/?x=+B+&y=cc")
# Matches, links, values, calls and bytes by transformation, operator bytes, and variables.
_EXPECTED = {
    "1": (1, 1, 0, {}, 0, set()),
    "2": (
        1,
        2,
        3,
        {"trim": (2, 5), "lowercase": (2, 3)},
        6,
        {b"ARGS:x", b"ARGS:y", b"REQUEST_METHOD"},
    ),
    "3": (0, 1, 0, {}, 0, set()),
}


def check_probe(library: ctypes.CDLL) -> None:
    statements = tuple(parse_text(_RULES, V3, "(self-test)"))
    ruleset = RuleSet(V3, statements, Settings.from_statements(statements, V3), {}, (), ())
    rules, folder = load_into_library(library, ruleset, Witnesses([]))
    folder.cleanup()
    probe = Probe(library, rules, rule_addresses(library, rules, statements), list(_EXPECTED))
    with probe.attached(Heartbeat()):
        probe.measure(_REQUEST)
    totals = probe.take_totals()
    seen = {rule: (totals.matches[rule], *_counts(cost)) for rule, cost in totals.rules.items()}
    if seen != _EXPECTED or not totals.rules["1"].actions.calls:
        raise ProbeUnavailableError("this build of the library bypasses some of its hooks")


def _counts(cost: RuleCost) -> tuple[object, ...]:
    steps = {name: (work.calls, work.size) for name, work in cost.transformations.items()}
    return cost.targets.calls, cost.targets.size, steps, cost.operator.size, set(cost.variables)
