"""What wafsim reads, but the modeled release of a dialect refuses to load.

Names that only later releases know are not among it.
"""

import re
from collections.abc import Iterable, Iterator

from wafsim.seclang.actions import parse_assignment, split_control
from wafsim.seclang.dialect import V2, Dialect
from wafsim.seclang.macros import MACRO
from wafsim.seclang.syntax import Action, Directive, Link, Operator, Target
from wafsim.seclang.vocabulary import (
    PERSISTENT_COLLECTIONS,
    V2_ONLY_ACTIONS,
    V2_ONLY_CONTROLS,
    V2_ONLY_VARIABLES,
    VARIABLES,
)

_V2_ONLY_DIRECTIVES = frozenset(
    (
        *("SecCacheTransformations", "SecChrootDir", "SecConnReadStateLimit"),
        *("SecConnWriteStateLimit", "SecCookieV0Separator", "SecGsbLookupDb", "SecGuardianLog"),
        *("SecHashKey", "SecHashMethodPm", "SecHashMethodRx", "SecHashParam", "SecReadStateLimit"),
        *("SecRequestBodyInMemoryLimit", "SecRequestEncoding", "SecRulePerfTime", "SecSensorId"),
        *("SecServerSignature", "SecStreamInBodyInspection", "SecStreamOutBodyInspection"),
        *("SecUnicodeCodePage", "SecWriteStateLimit"),
    )
)
# Version 3 loads these only as Off, or as 0.
_V2_ONLY_SWITCHES = frozenset(
    (
        *("SecConnEngine", "SecContentInjection", "SecCookieFormat"),
        *("SecDisableBackendCompression", "SecHashEngine", "SecInterceptOnError"),
        "SecRuleInheritance",
    )
)
_V2_ONLY_OPERATORS = ("gsbLookup", "rsub", "validateHash")
_V3_ONLY_OPERATORS = ("rxGlobal", "verifySVNR")
_NEED_A_KEY_IN_V2 = PERSISTENT_COLLECTIONS | {"ENV", "RULE", "TX"}
_NEED_A_TEXT_IN_V3 = ("logdata", "msg", "tag", "ver")
_NOT_IN_V3_SETVAR = re.compile(r'[",]|(?<!\\)=')
_NOT_IN_ADDRESS_LIST = re.compile(r"\s|/(?:0|128|\d+\.[\d.]+)(?=,|$)")
_ONE_ADDRESS = re.compile(r"\.\d+/32(?=,|$)")


def refused_in_link(link: Link, dialect: Dialect) -> Iterator[str]:
    """Each refused part, in words that can follow "refuses"."""
    yield from _in_targets(link.targets, dialect)
    if link.operator:
        yield from _in_operator(link.operator, dialect)
    yield from _in_actions(link.actions, dialect)


def refused_in_directive(directive: Directive, dialect: Dialect) -> Iterator[str]:
    yield from _in_targets(directive.targets, dialect)
    yield from _in_actions(directive.actions, dialect)
    if dialect is V2:
        return
    name, value = directive.name, " ".join(directive.arguments)
    if name in _V2_ONLY_DIRECTIVES:
        yield name
    elif name in _V2_ONLY_SWITCHES and value.lower() not in ("off", "0"):
        yield f"{name} {value}"
    elif name == "SecDefaultAction" and Action("t", "none") in directive.actions:
        yield "t:none in SecDefaultAction"


def _in_targets(targets: Iterable[Target], dialect: Dialect) -> Iterator[str]:
    lacking = {"STATUS"} if dialect is V2 else V2_ONLY_VARIABLES
    for target in targets:
        if target.variable in lacking:
            yield f"the variable {target.variable}"
        elif dialect is V2 and target.key is None and target.variable in _NEED_A_KEY_IN_V2:
            yield f"{target.variable} without a key"


def _in_operator(operator: Operator, dialect: Dialect) -> Iterator[str]:
    if operator.name in (_V3_ONLY_OPERATORS if dialect is V2 else _V2_ONLY_OPERATORS):
        yield f"@{operator.name}"
    if operator.name == "ipMatch":
        if found := _NOT_IN_ADDRESS_LIST.search(operator.argument):
            yield f"{'a blank' if found[0].isspace() else f'the mask {found[0]}'} in @ipMatch"
        elif dialect is V2 and _ONE_ADDRESS.search(operator.argument):
            yield "the mask /32 in @ipMatch"
    elif dialect is not V2:
        yield from _unknown_macros(operator.argument)


def _in_actions(actions: Iterable[Action], dialect: Dialect) -> Iterator[str]:
    for action in actions:
        if dialect is not V2:
            yield from _in_v3_action(action.name, action.value or "")
        elif action == Action("t", "uppercase"):
            yield "t:uppercase"


def _in_v3_action(name: str, value: str) -> Iterator[str]:
    option, setting = split_control(value)
    if name in V2_ONLY_ACTIONS:
        yield f"the action {name}"
    elif name == "ctl" and option in V2_ONLY_CONTROLS:
        yield f"ctl:{option}"
    elif name == "ctl" and (option, setting) == ("requestBodyProcessor", "MULTIPART"):
        yield f"ctl:{value}"
    elif name == "initcol" and option.lower() in ("session", "user"):
        yield f"initcol:{option}"
    elif name in _NEED_A_TEXT_IN_V3 and not value:
        yield f"an empty {name}"
    elif name == "setvar" and (assigned := parse_assignment(value).value) is not None:
        if found := _NOT_IN_V3_SETVAR.search(assigned):
            yield f"'{found[0]}' in the value of a setvar"
        elif not assigned:
            yield "a setvar with nothing after its '='"
    yield from _unknown_macros(value)


def _unknown_macros(text: str) -> Iterator[str]:
    for macro in MACRO.finditer(text):
        variable = VARIABLES.find(macro["variable"])
        if variable is None or variable in V2_ONLY_VARIABLES:
            yield f"the macro {macro[0]}"
