"""The alerts in the error logs of nginx, Apache and Coraza's hosts, grouped by transaction."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange
from wafsim.traffic.audit import limits
from wafsim.traffic.audit.error_lines import APACHE, NGINX, AlertLine, alert_line, server_of
from wafsim.traffic.audit.error_requests import logged_request
from wafsim.traffic.audit.messages import Message, has_rule_tags, production
from wafsim.traffic.audit.other_lines import has_clock
from wafsim.traffic.audit.transactions import status
from wafsim.traffic.content import Content
from wafsim.traffic.limits import MAX_LOG_LINE_BYTES
from wafsim.traffic.logs import formats as access_logs
from wafsim.traffic.logs.assumptions import Builder
from wafsim.traffic.logs.wrappers import unwrapped_lines, unwrapped_sample
from wafsim.traffic.reading import Reading, Remedies

_AUDIT_LOG = "An audit log records that: set SecAuditEngine On and SecAuditLogParts ABCEFHZ."
_NO_ALERTS = "it is a web server's error log without any alert of ModSecurity or Coraza"
_NGINX_LEVEL = "; nginx logs those that do not block only with `error_log ... info`"
_ONLY_ALERTS = "An error log holds only the requests that raised an alert, not the other traffic."
_NO_QUERY = (
    "Requests of which only the path was logged, without method or query: {}. Replaying them "
    "cannot raise an alert on an argument."
)
_ONLY_BLOCKS = (
    "Requests of which only the blocking rule was logged: {}. nginx logs the other alerts with "
    "`error_log ... info`."
)
_UNKNOWN_FORM = "Lines that hold an alert's tags, but not where an engine logs them: {}."
_ADRIFT = (
    "Alerts whose transaction is unknown, because the line is cut off or imitates another, are "
    "left out: {}."
)


@dataclass(slots=True)
class _Transaction:
    """`best` is the line that says most of the request."""

    position: Position
    best: AlertLine
    last: AlertLine
    messages: list[Message] = field(default_factory=list)
    size: int = 0
    may_lack_alerts: bool = False


def recognises(content: Content) -> bool:
    sample = unwrapped_sample(content)
    servers = sum(server_of(line) is not None for line in sample)
    if servers == len(sample):
        return servers > 0
    # A PHP stack trace, or a container's greeting, has lines of no form at all.
    is_log = server_of(sample[0]) or 2 * sum(map(_is_log_line, sample)) > len(sample)
    if not is_log or not (servers or any(map(_has_alert, sample))):
        return False
    # Where a container mixes the two, the access log has every request.
    return not any(each.recognises(content) for each in access_logs.FORMATS)


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    is_nginx = NGINX in map(server_of, unwrapped_sample(content))
    reading.why_empty = _NO_ALERTS + (_NGINX_LEVEL if is_nginx else "")
    reading.remedies = Remedies(*[_AUDIT_LOG] * 5)
    window, builder = _Window(reading), Builder(reading)
    for position, line in unwrapped_lines(content, reading, MAX_LOG_LINE_BYTES):
        if found := alert_line(line):
            window.add(found, position, len(line))
            yield from _exchanges(window.due(), builder, reading)
        elif has_rule_tags(line):
            reading.count(_UNKNOWN_FORM, warns=True)
            reading.why_empty = (
                "its alerts are not in the form that the server gives them by default"
            )
    yield from _exchanges(window.rest(), builder, reading)


def _is_log_line(line: bytes) -> bool:
    return has_clock(line) or line.startswith((b'{"', b'[client "')) or server_of(line) is not None


def _has_alert(line: bytes) -> bool:
    found = alert_line(line)
    return found is not None and bool(found.message.unique_id)


class _Window:
    """The latest transactions. Nothing marks the last line of one, so each waits its turn."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._open: OrderedDict[bytes, _Transaction] = OrderedDict()
        self._size = 0
        self._latest: dict[object, _Transaction] = {}
        self._adrift: OrderedDict[object, list[AlertLine]] = OrderedDict()
        self._adrift_count = 0

    def add(self, line: AlertLine, position: Position, size: int) -> None:
        unique_id = line.message.unique_id
        if not unique_id:
            self._hold(line)
            return
        transaction = self._open.get(unique_id)
        if transaction is None:
            transaction = self._open[unique_id] = _Transaction(position, line, line)
        if line.connection is not None and line.connection == transaction.last.connection:
            self._adopt(transaction, line)
            self._latest[line.connection] = transaction
            transaction.last = line
        transaction.best = max(transaction.best, line, key=_detail)
        if len(transaction.messages) <= limits.MAX_ALERTS:
            transaction.messages.append(line.message)
            transaction.size += size
            self._size += size

    def due(self) -> Iterator[_Transaction]:
        while (
            len(self._open) > limits.MAX_OPEN_TRANSACTIONS or self._size > limits.MAX_WAITING_BYTES
        ):
            _, oldest = self._open.popitem(last=False)
            self._size -= oldest.size
            if self._latest.get(oldest.last.connection) is oldest:
                del self._latest[oldest.last.connection]
            yield oldest

    def rest(self) -> Iterator[_Transaction]:
        while self._adrift:
            self._give_up(next(iter(self._adrift)))
        return iter(self._open.values())

    def _hold(self, line: AlertLine) -> None:
        """nginx can cut a line before the unique id. The next on its connection may tell."""
        self._adrift.setdefault(line.connection, []).append(line)
        self._adrift_count += 1
        if line.connection is None or not line.is_cut:
            self._give_up(line.connection)
        while self._adrift_count > limits.MAX_OPEN_TRANSACTIONS:
            self._give_up(next(iter(self._adrift)))

    def _adopt(self, transaction: _Transaction, line: AlertLine) -> None:
        held = self._adrift.get(line.connection)
        if held is None:
            return
        earlier = self._latest.get(line.connection)
        may_be_earlier = earlier is not None and _may_continue(earlier.last, held[0])
        if earlier is transaction or (not may_be_earlier and _may_continue(held[0], line)):
            transaction.messages += [each.message for each in self._release(line.connection)]
        else:
            transaction.may_lack_alerts |= _may_continue(held[-1], line)
            self._give_up(line.connection)

    def _give_up(self, connection: object) -> None:
        earlier = self._latest.get(connection)
        for line in self._release(connection):
            self._reading.count(_ADRIFT, warns=True)
            self._reading.why_empty = "its alerts are cut off before they name their requests"
            if earlier is not None and _may_continue(earlier.last, line):
                earlier.may_lack_alerts = True

    def _release(self, connection: object) -> list[AlertLine]:
        lines = self._adrift.pop(connection)
        self._adrift_count -= len(lines)
        return lines


def _detail(line: AlertLine) -> tuple[bool, int]:
    return not line.is_cut, len(line.context)


def _may_continue(first: AlertLine, second: AlertLine) -> bool:
    if first.message.denied:
        return False
    return not (first.time and second.time) or second.time.seconds - first.time.seconds <= 1


def _exchanges(
    transactions: Iterator[_Transaction], builder: Builder, reading: Reading
) -> Iterator[Exchange]:
    for transaction in transactions:
        line, messages = transaction.best, transaction.messages
        logged = logged_request(line)
        if logged is None:
            reading.skip("the alert names no request", transaction.position)
            continue
        reading.note(_ONLY_ALERTS)
        if "method" in logged.assumed and "uri" in logged.truncated:
            reading.count(_NO_QUERY)
        # Only Apache logs all alerts at one level.
        has_all = line.server == APACHE or not all(message.denied for message in messages)
        if not has_all and line.server == NGINX:
            reading.count(_ONLY_BLOCKS)
        logged.status = next((status(each.status) for each in messages if each.status), None)
        is_complete = has_all and not transaction.may_lack_alerts
        logged.production = production(messages, reading, line.message.engine, complete=is_complete)
        yield builder.exchange(logged, transaction.position)
