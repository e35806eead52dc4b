"""What a production WAF made of a request, as its audit or error log tells."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Alert:
    """A rule that logged a match. `data` is what the rule chose to log, such as the value."""

    rule: str
    message: bytes = b""
    variable: bytes = b""
    data: bytes = b""


@dataclass(frozen=True, slots=True)
class Production:
    """`blocked` is true only if the log says that the request was really stopped.

    `complete` is false where the log may have left alerts out, so that the lack of one proves
    nothing. `engine` is `modsecurity2`, `modsecurity3` or `coraza`; `rule_set` is a name and
    version such as `OWASP_CRS/4.28.0`. Either is empty if the log does not say.
    """

    alerts: tuple[Alert, ...] = ()
    blocked: bool = False
    complete: bool = True
    engine: str = ""
    rule_set: str = ""
