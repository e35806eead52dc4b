"""A list of targets, such as `ARGS|!ARGS:/^_/|&TX:score`, from text and to text."""

import re
from functools import lru_cache

from wafsim.model.errors import WafsimError
from wafsim.seclang.syntax import Target
from wafsim.seclang.vocabulary import COLLECTIONS, VARIABLES

_HEAD = re.compile(r"\s*(?P<sign>[!&]?)\s*(?P<variable>\w+)(?P<colon>[:.]?)")
_QUOTED_KEY = re.compile(r"'((?:[^'\\]|\\.)*+)'(?=[\s|,]|$)", re.DOTALL)
_GREEDY_KEY = re.compile(r"'(/[^\s=\"]+/)'(?=[\s|,]|$)")
_REGEX_KEY = re.compile(r"/(?:[^\\]|\\.)*?/(?=[\s|,]|$)", re.DOTALL)
_XPATH_KEY = re.compile(r"(?:[^|,\[]|\[[^\]]*+\])*+")
_PLAIN_KEY = re.compile(r"[^|,\s]*+")
_SEPARATOR = re.compile(r"\s*[|,]\s*|\s+|$")


@lru_cache(maxsize=256)
def parse_targets(text: str, greedy_keys: bool = False) -> tuple[Target, ...]:
    targets: list[Target] = []
    at = 0
    while at < len(text) or not targets:
        head = _HEAD.match(text, at)
        if head is None:
            raise WafsimError(f"expected a variable, found '{text[at : at + 40]}'")
        variable = VARIABLES.canonical(head["variable"])
        key, at = None, head.end()
        if head["colon"]:
            key, at = _read_key(text, at, variable, greedy_keys)
        separator = _SEPARATOR.match(text, at)
        if separator is None:
            raise WafsimError(f"expected '|' after {variable}, found '{text[at : at + 40]}'")
        at = separator.end()
        targets.append(keyed_target(variable, key, head["sign"]))
    return tuple(targets)


def keyed_target(variable: str, key: str | None, sign: str = "") -> Target:
    """A key between slashes is a pattern."""
    is_regex = False
    if key and variable != "XML" and len(key) > 1 and key[0] == key[-1] == "/":
        key, is_regex = key[1:-1], True
    return Target(variable, key, is_regex, sign == "&", sign == "!")


def _read_key(text: str, at: int, variable: str, greedy: bool) -> tuple[str, int]:
    if variable not in COLLECTIONS:
        raise WafsimError(f"{variable} is not a collection, so it takes no key")
    if quoted := (greedy and _GREEDY_KEY.match(text, at)) or _QUOTED_KEY.match(text, at):
        key, end = quoted[1].replace("\\'", "'"), quoted.end()
    else:
        patterns = (_XPATH_KEY,) if variable == "XML" else (_REGEX_KEY, _PLAIN_KEY)
        found = next(match for pattern in patterns if (match := pattern.match(text, at)))
        key, end = found[0].strip(), found.end()
        if found.re is _REGEX_KEY and "|" in key:
            raise WafsimError(
                f"ModSecurity ends the key at the '|'; put it in quotes: {variable}:'{key}'"
            )
    if not key:
        raise WafsimError(f"the key after '{variable}:' is empty")
    return key, end


def format_targets(targets: tuple[Target, ...], greedy_keys: bool = False) -> str:
    words = [_format_target(target) for target in targets]
    # Only a space keeps two greedy keys apart.
    would_merge = greedy_keys and sum(word.endswith("/'") for word in words) > 1
    return ("| " if would_merge else "|").join(words)


def _format_target(target: Target) -> str:
    sign = "&" if target.counts else "!" if target.excludes else ""
    if target.key is None:
        return sign + target.variable
    key = f"/{target.key}/" if target.is_regex else target.key
    ends_early = r"[|\s]|/," if target.is_regex else r"[|,\s]|^'"
    if target.variable != "XML" and re.search(ends_early, key):
        key = "'" + key.replace("'", "\\'") + "'"
    return f"{sign}{target.variable}:{key}"
