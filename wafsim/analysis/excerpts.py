"""A matched value as inert text in three parts, so that any view can highlight the match."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from wafsim.model.display import MASK, printable
from wafsim.model.secrets import Span, is_secret_name, secret_spans

# These hold names, or facts about the request, and nothing that a user typed.
_HARMLESS = re.compile(rb"[A-Z_]*_(?:NAMES?|SIZE|LENGTH)(?::.*)?|TX:.*(?:SCORE|LEVEL).*", re.DOTALL)
# Where it is and the parameter's name, before a pointer into its value.
_OPENAPI_FIELD = re.compile(rb"(?:response\.)?[a-z]+(?:\.[^#]*)?#")
_ODD_KEY = re.compile(r'/(?=[^/]*["={<]|[^/]{65})[^/]*')


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Where the operator names no place, all of the value is `matched`. `...` marks a cut."""

    before: str
    matched: str
    after: str
    masked: bool = False


@dataclass(frozen=True, slots=True)
class Masking:
    """`secret_names` are those that the rules declare, beyond the ones that sound secret."""

    show_secrets: bool = False
    secret_names: Collection[str] = ()

    def hides(self, variable: bytes) -> bool:
        """Whether all of this variable's value is a secret."""
        if self.show_secrets or _HARMLESS.fullmatch(variable.upper()):
            return False
        collection, _, key = variable.partition(b":")
        # A validator rejects whole objects too, whose secrets have any names that the API likes.
        is_validated = _OPENAPI_FIELD.match(variable) is not None
        return is_validated or collection == b"REQUEST_COOKIES" or self._is_secret(key)

    def name(self, variable: bytes) -> str:
        """A name is traffic too: JSON that is sent as a form is one name, with its password."""
        if _OPENAPI_FIELD.match(variable) and not self.show_secrets:
            subject, _, pointer = printable(variable).partition("#")
            return f"{subject}#{_ODD_KEY.sub(f'/{MASK}', pointer)}"
        return _shown(variable, self._secrets_in(variable), 0, len(variable))

    def excerpt(
        self,
        variable: bytes,
        value: bytes,
        span: tuple[int, int] | None = None,
        context: int = 30,
        longest: int = 120,
    ) -> Excerpt:
        """Up to `longest` bytes of the match, and `context` bytes on each side."""
        if value and self.hides(variable):
            return Excerpt("", MASK, "", masked=True)
        start, end = span or (0, len(value))
        end = min(end, start + longest)
        first, last = max(0, start - context), min(len(value), end + (context if span else 0))
        secrets = self._secrets_in(value[:last])
        before, matched, after = (
            _shown(value, secrets, *part) for part in ((first, start), (start, end), (end, last))
        )
        return Excerpt(
            "..." * (first > 0) + before,
            matched,
            after + "..." * (last < len(value)),
            any(low < last and high > first for low, high in secrets),
        )

    def has_secret_field(self, value: bytes) -> bool:
        return bool(self._secrets_in(value))

    def _is_secret(self, name: bytes) -> bool:
        return is_secret_name(name.decode("utf-8", "surrogateescape"), self.secret_names)

    def _secrets_in(self, value: bytes) -> list[Span]:
        return [] if self.show_secrets else secret_spans(value, self.secret_names)


def _shown(value: bytes, secrets: list[Span], start: int, end: int) -> str:
    shown, at = "", start
    for low, high in secrets:
        if low < end and high > at and at < end:
            shown += printable(value[at:low] if low > at else b"") + MASK
            at = high
    return shown + printable(value[at:end])
