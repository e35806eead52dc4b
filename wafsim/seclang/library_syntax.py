"""Rewrites statements into the narrower language that libmodsecurity's own parser takes.

What has another spelling gets it. What has none is left out, and noted if it can matter.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wafsim.model.errors import Position
from wafsim.seclang.actions import parse_assignment, parse_id_ranges, split_control
from wafsim.seclang.dialect import V3
from wafsim.seclang.macros import MACRO
from wafsim.seclang.notes import Notes
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Action, Directive, Link, Marker, Operator, Rule, Statement, Target
from wafsim.seclang.vocabulary import COLLECTIONS, REMOVE_DIRECTIVES, V2_ONLY_VARIABLES, VARIABLES

_LACKED = "Left out, because libmodsecurity lacks them"
_ON_DISK = "Left out, because libmodsecurity would write uploads to disk"
# Each with its reason, and the value under which its absence changes nothing.
_LEFT_OUT = {
    "SecCollectionTimeout": (_LACKED, "3600"),
    "SecCookieFormat": (_LACKED, "0"),
    "SecCookieV0Separator": (_LACKED, ";"),
    "SecStreamInBodyInspection": (_LACKED, "off"),
    "SecStreamOutBodyInspection": (_LACKED, "off"),
    "SecTmpSaveUploadedFiles": (_ON_DISK, "off"),
    "SecUploadKeepFiles": (_ON_DISK, "off"),
}
# The library takes these on a rule only.
_RULE_ONLY = ("accuracy", "chain", "id", "maturity", "rev", "ver", "xmlns")
_LABELS = ("accuracy", "logdata", "maturity", "msg", "rev", "tag", "ver")
_WITHOUT_ARGUMENT = (
    "detectSQLi",
    "detectXSS",
    "geoLookup",
    "unconditionalMatch",
    "validateUrlEncoding",
    "validateUtf8Encoding",
)
_OPENERS = {"session": "setsid", "user": "setuid"}
# The parser takes no empty text, but it takes a macro that expands to none.
_NOTHING = "%{TX.wafsim_unset}"
_ALWAYS = Operator("unconditionalMatch")

_NOT_IN_NAME = re.compile(r"[^\w/.*:\[\]$-]", re.ASCII)
_NOT_IN_MESSAGE = re.compile(r'\\?["|]|%')
_NOT_IN_KEY = re.compile(r'[\s"|,}]')
_NOT_IN_KEY_PATTERN = re.compile(r'\\?([\s"=])|\\.')
_NOT_IN_SETVAR = re.compile(r'[",]|(?<!\\)=|%\Z')
# Newer releases take `@`, so that is for the library to judge.
_NOT_IN_EXCLUSION = re.compile(r"[^\w/.*:;\[\]$@-]", re.ASCII)


class LibrarySyntax:
    def __init__(self, settings: Settings, notes: Notes) -> None:
        self._settings = settings
        self._notes = notes

    def rewrite(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        for statement in statements:
            if isinstance(statement, Marker):
                yield replace(statement, name=_name(statement.name))
            elif isinstance(statement, Directive):
                yield from self._directive(statement)
            elif statement.id:  # Only a script may lack one, and it does not run.
                yield self._rule(statement)

    def _directive(self, directive: Directive) -> Iterator[Directive]:
        name, arguments = directive.name, directive.arguments
        if name in _LEFT_OUT:
            heading, harmless = _LEFT_OUT[name]
            if arguments[0].lower() != harmless:
                self._notes.add_name(heading, name)
        elif name == "SecUnicodeMapFile":
            # Without a code page, no version uses the file.
            if page := self._settings.unicode_code_page:
                yield replace(directive, arguments=(arguments[0], str(page)))
        elif name == "SecResponseBodyMimeType":
            yield replace(directive, arguments=tuple(" ".join(arguments).split()))
        elif name == "SecRuleRemoveById":
            yield replace(directive, arguments=tuple(_id_words(" ".join(arguments))))
        elif name in REMOVE_DIRECTIVES:
            for argument in arguments:
                yield replace(directive, arguments=(_selector(name, argument),))
        elif directive.targets:
            targets = tuple(map(_target, directive.targets))
            yield replace(directive, arguments=(_selector(name, arguments[0]),), targets=targets)
        elif directive.actions:
            if actions := self._actions(_shared_actions(directive), directive.position):
                yield replace(directive, actions=actions)
        elif name != "SecUnicodeCodePage":
            yield directive

    def _rule(self, rule: Rule) -> Rule:
        links = rule.links
        if links[0].operator is None:
            # The library would take the rest of this chain for rules that lack an id.
            actions = tuple(each for each in links[0].actions if each.name != "chain")
            links = (replace(links[0], actions=actions),)
        return replace(rule, links=tuple(self._link(each, each is links[0]) for each in links))

    def _link(self, link: Link, is_first: bool) -> Link:
        if link.operator is None and not is_first:
            link = replace(link, targets=(Target("REQUEST_METHOD"),), operator=_ALWAYS)
        return replace(
            link,
            targets=tuple(map(_target, link.targets)),
            operator=link.operator and self._operator(link.operator, link.position),
            actions=self._actions(link.actions, link.position),
        )

    def _operator(self, operator: Operator, position: Position) -> Operator:
        name, argument = operator.name, operator.argument
        # Its parser takes @noMatch for a pattern, and some builds have no @geoLookup.
        if name == "noMatch" or (name == "geoLookup" and not self._settings.geo_database):
            return replace(_ALWAYS, negated=not operator.negated)
        if name == "rx" and not argument:
            return replace(_ALWAYS, negated=operator.negated)
        if name in _WITHOUT_ARGUMENT:
            return replace(operator, argument="")
        if name == "ipMatch":
            argument = ",".join(argument.replace(",", " ").split())
        elif name in ("rx", "rxGlobal"):
            # At the edges, each of these would take the quote next to it.
            argument = re.sub(r'\A(?=\\?")|(?<=[%\\])\Z', "(?:)", argument)
        return replace(operator, argument=self._macros(argument, position) or _NOTHING)

    def _actions(self, actions: Iterable[Action], position: Position) -> tuple[Action, ...]:
        return tuple(new for action in actions for new in self._action(action, position))

    def _action(self, action: Action, position: Position) -> Iterator[Action]:
        name = action.name
        if action.value is None:
            yield action
            return
        value = self._macros(action.value, position)
        if name == "ctl":
            yield from (Action(name, each) for each in self._controls(value, position))
        elif name == "setvar":
            yield from (Action(name, each) for each in self._assignments(value, position))
        elif name == "initcol":
            collection, _, key = value.partition("=")
            if collection in _OPENERS:
                yield Action(_OPENERS[collection], key or _NOTHING)
            else:
                key = f"'{key}'" if " " in key else key
                yield Action(name, f"{collection}={key or _NOTHING}")
        elif name == "skipAfter" or (name == "tag" and value and not MACRO.search(value)):
            yield Action(name, _name(value))
        elif name not in (*_LABELS, "redirect"):
            yield Action(name, value)
        elif value:
            yield Action(name, _name(value) if name == "rev" else _message(value))

    def _controls(self, value: str, position: Position) -> Iterator[str]:
        option, setting = split_control(value)
        selector, _, target = setting.partition(";")
        if option == "ruleRemoveById":
            yield from (f"{option}={ids}" for ids in _id_words(setting))
        elif option == "ruleRemoveByTag":
            yield f"{option}={_name(setting)}"
        elif setting == "MULTIPART" or _NOT_IN_EXCLUSION.search(target):
            self._notes.add(f"libmodsecurity refuses ctl:{value}; left out.", position)
        elif option.startswith("ruleRemoveTarget"):
            yield f"{option}={_selector(option, selector)};{target}"
        elif option != "auditLogParts":
            yield value

    def _assignments(self, text: str, position: Position) -> Iterator[str]:
        assignment = parse_assignment(text)
        variable, value = f"{assignment.collection}.{assignment.key}", assignment.value
        if assignment.deletes or value is None:
            yield "!" * assignment.deletes + variable
        elif _NOT_IN_SETVAR.search(value):
            self._notes.add(f"libmodsecurity refuses setvar:{text}; left out.", position)
        else:
            yield f"{variable}={value}" + _NOTHING * (value in ("", "+", "-"))

    def _macros(self, text: str, position: Position) -> str:
        def known(macro: re.Match[str]) -> str:
            variable = VARIABLES.find(macro["variable"])
            if variable in V2_ONLY_VARIABLES:
                self._notes.add(f"libmodsecurity lacks {macro[0]}; left empty.", position)
            if variable is None or variable in V2_ONLY_VARIABLES:
                return _NOTHING
            return macro[0] if variable in COLLECTIONS else f"%{{{variable}}}"

        return MACRO.sub(known, text)


def _shared_actions(directive: Directive) -> list[Action]:
    """The actions of SecDefaultAction or SecRuleUpdateActionById that the library takes there."""
    is_default = directive.name == "SecDefaultAction"
    kept: list[Action] = []
    for action in directive.actions:
        if is_default and action == Action("t", "none"):
            kept = [each for each in kept if each.name != "t"]
        elif action.name not in _RULE_ONLY and (is_default or action.name != "phase"):
            kept.append(action)
    return kept


def _id_words(text: str) -> Iterator[str]:
    """The library compares the ends of a range as text, so they get the same width."""
    for ids in parse_id_ranges(text, V3):
        last = str(ids[-1])
        yield last if len(ids) == 1 else f"{ids.start:0{len(last)}}-{last}"


def _selector(name: str, text: str) -> str:
    if name.endswith("ById"):
        return str(parse_id_ranges(text, V3)[0].start)
    return _name(text) if name.endswith("ByTag") else _message(text)


def _name(text: str) -> str:
    """A tag or a marker, changed alike wherever it stands."""
    return _NOT_IN_NAME.sub(_code, text)


def _message(text: str) -> str:
    return re.sub(
        f"{MACRO.pattern}|{_NOT_IN_MESSAGE.pattern}",
        lambda found: found[0] if found["variable"] else _code(found),
        text,
    )


def _code(found: re.Match[str]) -> str:
    return f"[{ord(found[0][-1]):x}]"


def _target(target: Target) -> Target:
    if target.key is None or target.variable == "XML":
        return target
    if target.is_regex:
        pattern = _NOT_IN_KEY_PATTERN.sub(lambda c: _escape(c[1]) if c[1] else c[0], target.key)
        return replace(target, key=pattern)
    if _NOT_IN_KEY.search(target.key):
        literal = re.sub(r"(?a)[^\w\x80-\U0010ffff]", lambda c: _escape(c[0]), target.key)
        return replace(target, key=rf"\A{literal}\z", is_regex=True)
    return target


def _escape(character: str) -> str:
    return rf"\x{ord(character):02x}" if character.isascii() else character
