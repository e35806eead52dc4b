"""Reads the lines of a log by the format that the user gave."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from wafsim.model.errors import WafsimError
from wafsim.traffic.content import Content
from wafsim.traffic.logs import limits, remedies
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.logs.custom import apache, nginx
from wafsim.traffic.logs.custom.template import Template
from wafsim.traffic.logs.dialect import Dialect
from wafsim.traffic.logs.escapes import unescape
from wafsim.traffic.logs.fields import TARGET_ROLES, logged_from
from wafsim.traffic.logs.messages import is_message
from wafsim.traffic.logs.times import Moment, parse_strftime
from wafsim.traffic.logs.wrappers import unwrapped_sample
from wafsim.traffic.reading import Reading

_MISMATCH = "the line does not match --log-format"
_NO_VARIABLES = (
    "--log-format holds no variable of nginx's or Apache's; put it in single quotes, or the shell "
    "removes each $name"
)
_NO_TARGET = (
    "--log-format cannot give a request: it needs $request, $request_uri or $uri (nginx), or %r "
    "or %U (Apache)"
)


class Fit(NamedTuple):
    """A template, and a file's first lines: without their wrappers, or as they are."""

    template: Template
    unwrapped: bool
    sample: list[bytes]
    requests: int = 0


def best_fit(content: Content, log_format: str) -> Fit:
    """A format's own start can look like a wrapper, so the lines are tried both ways."""
    samples = [(True, unwrapped_sample(content))]
    if content.sample != samples[0][1]:
        samples.append((False, content.sample))
    fits = (Fit(template, *sample) for template in parse_format(log_format) for sample in samples)
    return max(map(_with_requests, fits), key=lambda fit: fit.requests)


def _with_requests(fit: Fit) -> Fit:
    log, requests = CustomLog(fit, Reading("")), 0
    for line in fit.sample:
        # A format without a literal start could match a line of a trace.
        if fit.template.is_json == line.startswith(b"{") and fit.template.match(line):
            with suppress(WafsimError):
                log.parse_line(line)
                requests += 1
    return fit._replace(requests=requests)


@lru_cache(maxsize=8)
def parse_format(text: str) -> tuple[Template, ...]:
    """Raises WafsimError for a format that no line could make a request of."""
    variables, items = len(nginx.VARIABLE.findall(text)), len(apache.ITEM.findall(text))
    if max(variables, items) > limits.MAX_LOGGED_FIELDS:
        raise WafsimError(f"--log-format has more than {limits.MAX_LOGGED_FIELDS:,} fields")
    if text in apache.NICKNAMES or apache.DIRECTIVE.search(text) or items > variables:
        templates = apache.apache_templates(text)
    elif variables:
        templates = nginx.nginx_templates(text)
    else:
        raise WafsimError(_NO_VARIABLES)
    wanted = TARGET_ROLES | {"decoded_target"}
    usable = tuple(each for each in templates if any(f.role in wanted for f in each.fields))
    if not usable:
        raise WafsimError(_NO_TARGET)
    return usable


class CustomLog(Dialect):
    name = "custom-log"

    def __init__(self, fit: Fit, reading: Reading) -> None:
        super().__init__(fit.sample, reading)
        self._template = template = fit.template
        self.remedies = remedies.NGINX if template.server == "nginx" else remedies.APACHE
        if any(field.role == "body" for field in template.fields):
            self.line_limit = limits.MAX_BODY_LINE_BYTES
        self._mismatch = ""
        self._escaping = template.escaping
        if self._escaping == "either":
            # Only nginx's default escaping writes "-" for a missing value.
            rows = filter(None, map(template.match, fit.sample))
            self._escaping = "backslash" if any(b"-" in row for row in rows) else "json"
        self.keeps_colours = self._escaping == "none"
        self._missing = b"-" if self._escaping == "backslash" else b""
        self._layout = [
            field.role for field in template.fields if (field.role or "").startswith("%")
        ]

    def parse_line(self, line: bytes) -> Logged:
        values = self._template.match(line)
        if values is None:
            # Such lines are counted together, under the words of the first.
            if not self._mismatch and not is_message(line):
                self._mismatch = f"{_MISMATCH}: {self._template.divergence(line)}"
            raise WafsimError(self._mismatch)
        fields: dict[str, bytes | None] = {}
        for field, value in zip(self._template.fields, values, strict=True):
            if field.role is None or fields.get(field.role):
                continue
            if value != self._missing:
                fields[field.role] = value if self._escaping == "none" else unescape(value)
            elif not field.conditional:
                fields[field.role] = None
        if target := fields.get("decoded_target"):
            path, mark, query = target.partition(b"?")
            # nginx logs $args without a query as "-", here right behind the path.
            if not mark and self._template.server == "nginx":
                path = path.removesuffix(self._missing)
            fields.update(decoded_path=path, search=mark + query)
        if fields.get("header:Content-Length") == b"1" and fields.get("body", b"") is None:
            fields["body"] = self._missing
        logged = logged_from(fields, self.reading)
        logged.time = self._time(logged.time, fields)
        return logged

    def _time(self, time: Moment | None, fields: dict[str, bytes | None]) -> Moment | None:
        """Apache can spread a time over several fields."""
        if time is None and self._layout:
            pieces = {
                role: (value or b"").strip() for role, value in fields.items() if role[0] == "%"
            }
            if pieces.pop("%Z", None) in (b"UTC", b"GMT"):
                pieces.setdefault("%z", b"+0000")
            has_year = "%Y" in pieces or "%y" in pieces
            time = (
                parse_strftime(b"|".join(pieces.values()), "|".join(pieces)) if has_year else None
            )
        fraction = fields.get("fraction")
        if time and fraction and time.seconds.is_integer():
            return time._replace(seconds=time.seconds + float(b"." + fraction))
        return time
