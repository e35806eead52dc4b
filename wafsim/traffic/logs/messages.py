"""Tells a server's own messages, which share a container's output with its access log, from
lines that are damaged."""

import re
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.traffic.loose_json import load_line

_MESSAGE = re.compile(
    b"|".join(
        (
            rb"\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]++\] |nginx: \[",  # nginx
            rb"/docker-entrypoint\.sh: |\d\d-[\w-]++\.(?:env)?sh: ",  # nginx's image
            rb"-- (?:Logs begin|Journal begins|Boot|Reboot)\b|Attaching to ",  # journalctl, Compose
            rb"[IWEF]\d{4} [\d:.]++ ++\d++ \w++\.go:",  # ingress-nginx
            rb"\[\w{3} \w{3} [ \d]\d [\d:.]++ \d{4}\] \[|AH\d{5}: ",  # Apache
            rb"\[(?:NOTICE|WARNING|ALERT)\] |(?:Backup )?Server \S++ (?:is|was) ",  # HAProxy
            rb"Proxy \S++ (?:started|stopped)|backend \S++ has no server",
            rb"Stopping (?:front|back)end |Pausing proxy |Connect from \S++ to ",
            rb"\[\d{4}-\d\d-\d\d [\d:.]++\]\[\d++\]\[",  # Envoy
            # Istio, and Caddy's console encoder
            rb"\d[^\t]{9,40}+\t(?i:debug|info|warn|warning|error)\b",
            rb'time="[^"]++" level=|(?:\d\S++ )?(?:DBG|INF|WRN|ERR)\b',  # Traefik
        )
    )
)


def is_message(line: bytes) -> bool:
    if not line.startswith(b"{"):
        return _MESSAGE.match(line) is not None
    try:
        return is_message_record(load_line(line))
    except WafsimError:
        return False


def is_message_record(record: Any) -> bool:
    """Caddy's and Traefik's access entries have a level too, but the one has a request and the
    other an empty message."""
    return (
        isinstance(record, dict)
        and "level" in record
        and bool(record.get("msg") or record.get("message"))
        and "request" not in record
    )
