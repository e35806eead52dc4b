"""The formats of access logs, in the order in which they are tried."""

from collections.abc import Iterable
from functools import partial

from wafsim.model.exchange import Exchange
from wafsim.traffic import json_stream, pasted
from wafsim.traffic.content import Content
from wafsim.traffic.format import Format
from wafsim.traffic.logs.common import CommonLog
from wafsim.traffic.logs.custom.log import CustomLog, best_fit
from wafsim.traffic.logs.dialect import Dialect
from wafsim.traffic.logs.haproxy import HaproxyLog
from wafsim.traffic.logs.load_balancer import LoadBalancerLog
from wafsim.traffic.logs.messages import is_message
from wafsim.traffic.logs.reader import read_document, read_lines
from wafsim.traffic.logs.recognition import DIALECTS, kind_of
from wafsim.traffic.logs.wrappers import unwrapped_sample
from wafsim.traffic.reading import Reading

_WITHOUT_FIELD_NAMES = (CommonLog, HaproxyLog, LoadBalancerLog)
_UNUSED = "--log-format matches no line of this file, which is read in its own format."


def _is_custom(content: Content) -> bool:
    """A text log that the format does not match is taken too, to say where the two part."""
    if content.options.log_format is None:
        return False
    fit = best_fit(content, content.options.log_format)
    if fit.requests:
        return True
    kind = kind_of(content)
    if kind is not None:
        return kind in _WITHOUT_FIELD_NAMES
    return _is_unknown_text(content)


def _is_unknown_text(content: Content) -> bool:
    """Not binary, a JSON document, pasted requests or an error log."""
    sample = unwrapped_sample(content)
    messages = [line for line in sample if is_message(line)]
    return not (
        b"\0" in content.head[:1024]
        or json_stream.starts_document(content)
        or any(map(pasted.is_request_line, sample))
        or 2 * len(messages) >= len(sample)
        or any(b"ModSecurity" in line for line in messages)
    )


def _read_custom(content: Content, reading: Reading) -> Iterable[Exchange]:
    fit = best_fit(content, content.options.log_format or "")
    return read_lines(CustomLog(fit, reading), content, wrapped=fit.unwrapped)


def _is(dialect: type[Dialect], content: Content) -> bool:
    return kind_of(content) is dialect


def _read(dialect: type[Dialect], content: Content, reading: Reading) -> Iterable[Exchange]:
    if reading.options.log_format is not None:
        reading.recording.warnings.append(_UNUSED)
    log = dialect(unwrapped_sample(content), reading)
    if json_stream.starts_document(content):
        return read_document(log, content)
    return read_lines(log, content)


FORMATS = (
    Format(CustomLog.name, _is_custom, _read_custom),
    *(Format(each.name, partial(_is, each), partial(_read, each)) for each in DIALECTS),
)
