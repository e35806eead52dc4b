"""Operators that need a byte which the rule's transformations never leave in a value."""

import re
from collections.abc import Iterable, Iterator

from wafsim.engines.native.operators.phrases import phrases_in_argument, phrases_in_files
from wafsim.engines.native.pattern_tree import Assertion, Choice, Node, Repeat, UnknownSyntaxError
from wafsim.engines.native.regex import check_pattern, line_flags
from wafsim.model.errors import WafsimError
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Operator, to_bytes
from wafsim.workflows.linting.alphabets import EVERY_BYTE, Alphabet, alphabet_after
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source
from wafsim.workflows.slow_rules.structure import UNKNOWN_TEST, structure_of

_LITERAL = ("beginsWith", "contains", "containsWord", "endsWith", "streq", "strmatch")
# A verb can end a match early, and a condition has a branch that is not written.
_BEYOND_THE_TREE = re.compile(rb"\(\*|\(\?\(")
_EXACT = [frozenset([byte]) for byte in range(256)]
_EITHER_CASE = [each.union(bytes(each).swapcase()) for each in _EXACT]
_BYTE_NAMES = {0: "NUL", 9: "a tab", 10: "a line feed", 13: "a carriage return", 32: "a space"}


def impossible_patterns(source: Source) -> Iterator[Finding]:
    for rule in effective_rules(source.ruleset):
        if isinstance(rule, EffectiveRule) and not rule.removed:
            for index, link in enumerate(rule.links):
                # With multiMatch, the operator also gets the value as it was sent.
                is_multiple = any(each.name == "multiMatch" for each in rule.actions_of(index))
                if not is_multiple and (message := _why_impossible(rule, index, source.ruleset)):
                    yield Finding.at(link.position, rule.id, "impossible-pattern", message)


def _why_impossible(rule: EffectiveRule, index: int, ruleset: RuleSet) -> str | None:
    operator, steps = rule.links[index].operator, rule.transformations_of(index)
    alphabet = alphabet_after(steps, rule.dialect)
    if operator is None or alphabet == EVERY_BYTE:
        return None
    tree = _tree_of(operator, ruleset)
    needed = None if tree is None else _lacking(tree, alphabet)
    if not needed:
        return None
    byte = min(needed, key=lambda code: (code != ord(" "), code))
    culprit = next(
        steps[at]
        for at in reversed(range(len(steps)))
        if byte in alphabet_after(steps[:at], rule.dialect)
    )
    is_own = culprit in rule.rule.links[index].values("t")
    origin = "" if is_own else ", from SecDefaultAction or an update,"
    if operator.name == "within":
        outcome = "matches each listed value" if operator.negated else "matches no listed value"
    else:
        outcome = "matches every value" if operator.negated else "can never match"
    return (
        f"{'!' * operator.negated}@{operator.name} {outcome}: it needs {_named(byte)}, and "
        f"t:{culprit}{origin} leaves none."
    )


def _tree_of(operator: Operator, ruleset: RuleSet) -> Node | None:
    """What a value must hold to match. None if that is not known."""
    name, argument = operator.name, to_bytes(operator.argument)
    if name in _LITERAL:
        # Apache reads escapes and Snort's |hex| in the argument of @strmatch.
        is_plain = name != "strmatch" or not re.search(rb"[|\\]", argument)
        return _any_of([to_bytes(MACRO.sub("", operator.argument))]) if is_plain else None
    if MACRO.search(operator.argument):
        return None
    if name == "within":
        return _any_of(re.findall(rb"[^\s,|]+", argument))
    if name in ("pm", "pmFromFile"):
        read = phrases_in_argument if name == "pm" else phrases_in_files
        return _any_of(read(argument, ruleset), any_case=True)
    if not name.startswith("rx") or _BEYOND_THE_TREE.search(argument):
        return None
    try:
        check_pattern(argument)
        return structure_of(argument, line_flags(ruleset.dialect))
    except (UnknownSyntaxError, WafsimError):
        return None


def _any_of(texts: Iterable[bytes], any_case: bool = False) -> Choice:
    sets = _EITHER_CASE if any_case else _EXACT
    return Choice([[sets[byte] for byte in text] for text in texts])


def _lacking(node: Node, alphabet: Alphabet) -> frozenset[int] | None:
    """Bytes of which the node needs one, if the alphabet has none of them."""
    if isinstance(node, frozenset):
        return node if node and node.isdisjoint(alphabet) else None
    if isinstance(node, Repeat):
        return _lacking(node.body, alphabet) if node.least else None
    if isinstance(node, Assertion):
        return _lacking(node.body, alphabet) if node.body and node.text.endswith("=") else None
    first = None
    for branch in node.branches if isinstance(node, Choice) else ():
        # That marks the copy of a group, which stands in for a reference.
        items = () if any(item is UNKNOWN_TEST for item in branch) else branch
        lacking = next(filter(None, (_lacking(item, alphabet) for item in items)), None)
        if lacking is None:
            return None
        first = first or lacking
    return first


def _named(byte: int) -> str:
    letter = chr(byte)
    if "A" <= letter <= "Z":
        return f"a capital letter such as '{letter}'"
    return _BYTE_NAMES.get(byte, f"'{letter}'" if "!" <= letter <= "~" else f"the byte {byte:#04x}")
