"""Picks the exchanges of some hosts, some paths or a span of time."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from fnmatch import translate
from typing import Self
from urllib.parse import unquote_to_bytes

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange, find_header
from wafsim.model.read_options import ReadOptions
from wafsim.traffic.logs.times import parse_time
from wafsim.traffic.reading import Reading

_TARGET = re.compile(rb"(?:[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#@]*@)?([^/?#]*))?([^?#]*)")
_PORT = re.compile(r"(?<!:):([0-9]{0,5})\Z")
_HOSTS_REMEMBERED = 100
_HOSTS_SHOWN = 5
_NO_HOST = "Requests that --host left out because their host was not recorded: {}."
_NO_TIME = "Requests that --since or --until left out because their time was not recorded: {}."
_LOCAL_TIME = (
    "Requests whose time has no zone, and which --since and --until took to be in UTC: {}."
)


class Selection:
    """An exchange must pass each kind of test that is given.

    One that `is_partial` sees only a stretch of the traffic, and is absorbed by another.
    """

    def __init__(self, options: ReadOptions, is_partial: bool = False) -> None:
        self._is_partial = is_partial
        self._hosts = [_host_pattern(host) for host in options.hosts]
        self._paths = [_path_pattern(path) for path in options.paths]
        self._since = _moment(options.since, "--since", float("-inf"))
        self._until = _moment(options.until, "--until", float("inf"))
        if self._since >= self._until:
            raise WafsimError("--since must be earlier than --until")
        tests = (
            (self._is_for_host, self._hosts),
            (self._is_in_span, options.since is not None or options.until is not None),
            (self._is_under_path, self._paths),
        )
        self._tests: list[Callable[[Exchange, Reading], bool]] = [t for t, given in tests if given]
        self.is_given = bool(self._tests)
        self._hosts_seen: Counter[str] = Counter()
        self._earliest, self._latest = float("inf"), float("-inf")

    def admits(self, exchange: Exchange, reading: Reading) -> bool:
        # Every test looks at every exchange, so that `why_none` can speak for all of them.
        return False not in [test(exchange, reading) for test in self._tests]

    def absorb(self, later: Self) -> None:
        for name, requests in later._hosts_seen.items():
            self._see_host(name, requests)
        self._earliest = min(self._earliest, later._earliest)
        self._latest = max(self._latest, later._latest)

    def why_none(self, requests: int) -> str:
        causes = [f"none of the {requests:,} requests is selected"]
        if self._hosts:
            seen = ", ".join(host for host, _ in self._hosts_seen.most_common(_HOSTS_SHOWN))
            causes.append(f"their hosts include {seen}" if seen else "no host was recorded")
        if self._is_in_span in self._tests:
            has_times = self._earliest <= self._latest
            span = has_times and f"they run from {_shown(self._earliest)} to {_shown(self._latest)}"
            causes.append(span or "no time was recorded")
        return "; ".join(causes)

    def _see_host(self, name: str, requests: int) -> None:
        seen = self._hosts_seen
        if name in seen or len(seen) < _HOSTS_REMEMBERED or self._is_partial:
            seen[name] += requests

    def _is_for_host(self, exchange: Exchange, reading: Reading) -> bool:
        # Servers believe an absolute target before the Host header.
        host = _split_target(exchange.uri)[0]
        if not host and exchange.mark("header:host") != "recorded":
            reading.count(_NO_HOST)
            return False
        name, port = _split_host((host or find_header(exchange.headers, b"host") or b"")[:300])
        if name:
            self._see_host(name, 1)
        port = port or exchange.server_port
        return any(names.match(name) and wanted in (None, port) for names, wanted in self._hosts)

    def _is_in_span(self, exchange: Exchange, reading: Reading) -> bool:
        if exchange.time is None:
            reading.count(_NO_TIME)
            return False
        if "time" in exchange.provenance.assumed:
            reading.count(_LOCAL_TIME, warns=True)
        self._earliest = min(self._earliest, exchange.time)
        self._latest = max(self._latest, exchange.time)
        return self._since <= exchange.time < self._until

    def _is_under_path(self, exchange: Exchange, _reading: Reading) -> bool:
        path = _normalised(_split_target(exchange.uri)[1])
        return any(pattern.match(path) for pattern in self._paths)


def _split_target(uri: bytes) -> tuple[bytes | None, bytes]:
    host, path = _TARGET.match(uri).groups()  # type: ignore[union-attr]
    return host, path


def _split_host(host: bytes) -> tuple[str, int | None]:
    text = host.decode("utf-8", "replace").lower()
    if port := _PORT.search(text):
        return text[: port.start()].rstrip("."), int(port[1]) if port[1] else None
    return text.rstrip("."), None


def _normalised(path: bytes) -> str:
    """The path by which a server chooses a location: decoded, without `//`, `.` and `..`."""
    segments: list[str] = []
    for segment in unquote_to_bytes(path).decode("utf-8", "surrogateescape").split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    return "/" + "".join(f"{segment}/" for segment in segments)


def _glob(pattern: str) -> re.Pattern[str]:
    """Only `*` is special: brackets and question marks are common in addresses and paths."""
    return re.compile(translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))


def _host_pattern(host: str) -> tuple[re.Pattern[str], int | None]:
    name, port = _split_host(host.encode("utf-8", "surrogateescape"))
    if not name or re.search(r"[/,\s]", name):
        raise WafsimError(f"--host takes one name, such as shop.example or *.example, not {host!r}")
    return _glob(name), port


def _path_pattern(path: str) -> re.Pattern[str]:
    if not path.startswith(("/", "*")) or "?" in path:
        raise WafsimError(f"--path takes a path without a query, such as /api, not {path!r}")
    return _glob(_normalised(path.encode("utf-8", "surrogateescape")) + "*")


def _moment(text: str | None, option: str, default: float) -> float:
    if text is None:
        return default
    try:
        # Python reads some counts of seconds as ISO 8601's basic form.
        if re.fullmatch(r"[0-9]{9,11}(?:\.[0-9]+)?|0", text):
            return float(text)
        moment = datetime.fromisoformat(text)
    except ValueError:
        if logged := parse_time(text.encode("ascii", "replace")):
            return logged.seconds
        example = "2026-03-01, 2026-03-01T14:30+01:00 or seconds since 1970"
        raise WafsimError(f"{option} takes a time such as {example}, not {text!r}") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _shown(seconds: float) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError, OSError):
        return str(seconds)
