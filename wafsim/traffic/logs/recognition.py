"""Finds the kind of an access log by a vote of its first lines, so that no stray line decides."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal
from weakref import WeakKeyDictionary

from wafsim.model.errors import WafsimError
from wafsim.traffic import json_stream
from wafsim.traffic.content import Content
from wafsim.traffic.logs.cloudfront import CloudFrontLog
from wafsim.traffic.logs.common import CommonLog
from wafsim.traffic.logs.dialect import Dialect
from wafsim.traffic.logs.envoy import EnvoyLog
from wafsim.traffic.logs.escapes import without_colours
from wafsim.traffic.logs.haproxy import HaproxyLog
from wafsim.traffic.logs.json_logs.aws_waf import AwsWafLog
from wafsim.traffic.logs.json_logs.caddy import CaddyLog
from wafsim.traffic.logs.json_logs.cloudflare import CloudflareLog
from wafsim.traffic.logs.json_logs.nginx import NginxJson, load_template
from wafsim.traffic.logs.json_logs.traefik import TraefikJson
from wafsim.traffic.logs.load_balancer import LoadBalancerLog
from wafsim.traffic.logs.w3c import W3cLog
from wafsim.traffic.logs.wrappers import unwrapped_sample
from wafsim.traffic.reading import Reading

# A line goes to the first that claims it. nginx's keys are the least particular.
DIALECTS: tuple[type[Dialect], ...] = (
    CloudFrontLog,
    W3cLog,
    LoadBalancerLog,
    HaproxyLog,
    EnvoyLog,
    CaddyLog,
    TraefikJson,
    CloudflareLog,
    AwsWafLog,
    CommonLog,
    NginxJson,
)
_ENOUGH_VOTES = 20

Kind = type[Dialect] | Literal["trace"] | None
_kinds: WeakKeyDictionary[Content, Kind] = WeakKeyDictionary()


def kind_of(content: Content) -> Kind:
    if content not in _kinds:
        _kinds[content] = _elected(_votes(content))
    return _kinds[content]


def _votes(content: Content) -> Iterator[Kind]:
    if not json_stream.starts_document(content):
        return (_of_line(without_colours(line)) for line in unwrapped_sample(content))
    unheard = Reading("")
    records = json_stream.records(Content(iter([content.head]), unheard), unheard)
    return (_of_record(record) for _, record in records)


def _elected(kinds: Iterator[Kind]) -> Kind:
    votes: Counter[Kind] = Counter()
    for kind in filter(None, kinds):
        votes[kind] += 1
        if votes[kind] == _ENOUGH_VOTES:
            break
    return max(votes, key=lambda kind: (votes[kind], kind == "trace"), default=None)


def _of_line(line: bytes) -> Kind:
    if not line.startswith(b"{"):
        return next((dialect for dialect in DIALECTS if dialect.claims_line(line)), None)
    try:
        return _of_record(load_template(line))
    except WafsimError:
        return None


def _of_record(record: Any) -> Kind:
    if not isinstance(record, dict):
        return None
    claimed = next((dialect for dialect in DIALECTS if dialect.claims_record(record)), None)
    return claimed or ("trace" if "method" in record and "uri" in record else None)
