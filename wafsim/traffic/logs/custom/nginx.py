"""Parses nginx's `log_format`: the bare string, its quoted pieces, or whole directives."""

import re

from wafsim.model.errors import WafsimError
from wafsim.traffic.logs.custom.template import (
    NUMBER,
    Escaping,
    Field,
    Template,
    Token,
    unescape_config,
)
from wafsim.traffic.logs.variables import role_of_variable
from wafsim.traffic.loose_json import as_bytes

VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))", re.ASCII)
_WORD = re.compile(
    r"""#.*|'((?:[^'\\]|\\[\s\S])*+)'|"((?:[^"\\]|\\[\s\S])*+)"|(;)|((?:\$\{|[^\s;])++)"""
)
_DIRECTIVE = re.compile(r"^\s*log_format\s", re.MULTILINE)
_PIECES = re.compile(
    r"""(?:[\w-]++\s++)?(?:escape=\w++\s++)?(?:'.*'\s*+;?|".*"\s*+;)\Z""", re.DOTALL
)
_ESCAPINGS: dict[str, Escaping] = {"default": "backslash", "json": "json", "none": "none"}
_SHAPES = {
    "time_local": rb"\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}",
    "time_iso8601": rb"[\d-]{10}T[\d:]{8}[+-]\d\d:\d\d",
    "scheme": rb"(?:https?|-)?+",
    "is_args": rb"\??+",
    **dict.fromkeys(
        ["body_bytes_sent", "bytes_sent", "request_length", "request_time", "connection"], NUMBER
    ),
}
_PATH_AND_QUERY = re.compile(
    r"\$\{?(?:document_)?uri\}?\$\{?is_args\}?\$(?:\{(?:args|query_string)\}|args\b|query_string\b)"
)


def nginx_templates(text: str) -> list[Template]:
    """Each reading of the text. Quotes may be the configuration's, or the log's own."""
    if _DIRECTIVE.search(text):
        directives = [words for words in _directives(text) if words[:1] == ["log_format"]]
        return [_from_words(words[2:], "backslash") for words in directives]
    pieces = _PIECES.match(text.strip())
    if not pieces and not (text.startswith('"') and '\\"' in text):
        return [_template(unescape_config(text), "either")]
    words = _directives(text)[0]
    is_named = not text.lstrip().startswith(("'", '"', "escape="))
    literal = [] if "\n" in text.strip() else [_template(text, "either")]
    return [_from_words(words[is_named:], "either"), *literal]


def _directives(text: str) -> list[list[str]]:
    directives: list[list[str]] = [[]]
    for word in _WORD.finditer(text):
        if word[3] or word[4] in ("{", "}"):
            directives.append([])
        elif word.lastindex:
            if word[4] and word[4].startswith(("'", '"')):
                raise WafsimError("--log-format has a quote that is not closed")
            directives[-1].append(unescape_config(word[word.lastindex]))
    return directives


def _from_words(words: list[str], escaping: Escaping) -> Template:
    if words and words[0].startswith("escape="):
        name = words.pop(0).removeprefix("escape=")
        if name not in _ESCAPINGS:
            raise WafsimError(f"--log-format has escape={name}; nginx knows default, json and none")
        escaping = _ESCAPINGS[name]
    return _template("".join(words), escaping)


def _template(text: str, escaping: Escaping) -> Template:
    tokens: list[Token] = []
    at = 0
    while variable := VARIABLE.search(text, at):
        tokens.append(as_bytes(text[at : variable.start()]))
        name = variable[1] or variable[2]
        if joined := _PATH_AND_QUERY.match(text, variable.start()):
            tokens.append(Field(joined[0], "decoded_target"))
        else:
            role = "user" if name == "remote_user" else role_of_variable(name)
            tokens.append(Field(variable[0], role, _SHAPES.get(name.lower())))
        at = (joined or variable).end()
    return Template([*tokens, as_bytes(text[at:])], escaping, "nginx")
