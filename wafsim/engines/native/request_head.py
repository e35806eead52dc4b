"""The variables of phase 1: connection, request line, headers and cookies."""

import posixpath
import re
from collections.abc import Iterator
from hashlib import blake2s

from wafsim.engines.connection import Connection, protocol_number
from wafsim.engines.native.arguments import add_urlencoded
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.transformations.binary import base64_decode_strict
from wafsim.engines.native.transformations.escapes import percent_decode
from wafsim.engines.native.transformations.text import before_nul
from wafsim.model.exchange import Headers
from wafsim.seclang.syntax import to_bytes

# It takes the place of the Host header.
APACHE_AUTHORITY = re.compile(rb"[A-Za-z][\w+.-]*://([^/?#]*)")

_AUTHORITY = re.compile(rb"[^/:][^:]*://([^/]*)(?=/)")
_QUOTED_COOKIE = re.compile(rb'([^=;,]*+)(?:=\s*+(?:"((?:[^"\\]|\\.)*+)[^;,]*+|([^;,]*+)))?')
_PROCESSORS = {
    b"application/x-www-form-urlencoded": b"URLENCODED",
    b"multipart/form-data": b"MULTIPART",
}


def load_request_head(transaction: Transaction) -> None:
    if "REMOTE_ADDR" not in transaction.scalars:
        load_connection(transaction)
    load_request_line(transaction)
    load_headers(transaction)


def load_request_line(transaction: Transaction) -> None:
    if transaction.dialect.apache_request:
        _load_apache_request_line(transaction)
    else:
        _load_library_request_line(transaction)
    query = transaction.scalars.get("QUERY_STRING", b"")
    if not add_urlencoded(transaction, query, "ARGS_GET") and transaction.dialect.apache_request:
        transaction.scalars |= {"REQBODY_ERROR": b"1", "REQBODY_PROCESSOR_ERROR": b"1"}


def load_headers(transaction: Transaction) -> None:
    headers = transaction.exchange.headers
    if transaction.dialect.apache_request:
        headers = merged(headers)
        if authority := APACHE_AUTHORITY.match(transaction.exchange.uri):
            headers = tuple((n, authority[1] if n.lower() == b"host" else v) for n, v in headers)
    transaction.add_named("REQUEST_HEADERS", headers)
    for name, value in headers:
        _interpret_header(transaction, name.lower(), value)


def resolve_apache_path(transaction: Transaction) -> None:
    """Between phases 1 and 2, Apache decodes the path and resolves its dot segments."""
    path = percent_decode(transaction.scalars["REQUEST_FILENAME"])
    if path.startswith(b"/"):
        ends_as_directory = path.endswith((b"/", b"/.", b"/.."))
        path = b"/" + posixpath.normpath(path).lstrip(b"/")
        path += b"/" if ends_as_directory and path != b"/" else b""
    _set_apache_path(transaction, path)


def merged(headers: Headers) -> Headers:
    """Apache joins repeated headers with commas."""
    values: dict[bytes, tuple[bytes, list[bytes]]] = {}
    for name, value in headers:
        values.setdefault(name.lower(), (name, []))[1].append(value.strip(b" \t"))
    return tuple((name, b", ".join(parts)) for name, parts in values.values())


def load_connection(transaction: Transaction) -> None:
    exchange, is_apache = transaction.exchange, transaction.dialect.apache_request
    load_addresses(transaction)
    # A worker that reads a stretch of a log knows the numbers of its lines, but not their ids.
    place = exchange.position.number if exchange.position else exchange.id
    identity = repr((place, exchange.time, exchange.uri[:200])).encode()
    transaction.scalars |= {
        # Derived, not random, so that rules which sample by it decide alike in every replay.
        "UNIQUE_ID": b"%d" % int.from_bytes(blake2s(identity, digest_size=8).digest()),
        "DURATION": b"0",
        "HIGHEST_SEVERITY": b"255",
        "MODSEC_BUILD": b"020907900" if is_apache else b"030009100",
        "URLENCODED_ERROR": b"0",
        "WEBAPPID": to_bytes(transaction.settings.web_app_id or ("default" if is_apache else "")),
    }


def load_addresses(transaction: Transaction) -> None:
    connection = Connection.of(transaction.exchange)
    transaction.scalars |= {
        "REMOTE_ADDR": connection.client,
        "REMOTE_HOST": connection.client,
        "USERAGENT_IP": connection.client,
        "REMOTE_PORT": b"%d" % connection.client_port,
        "SERVER_ADDR": connection.server,
        "SERVER_PORT": b"%d" % connection.server_port,
    }


def _load_library_request_line(transaction: Transaction) -> None:
    exchange = transaction.exchange
    method, uri = before_nul(exchange.method), before_nul(exchange.uri)
    protocol = b"HTTP/" + before_nul(protocol_number(exchange))
    located = uri.partition(b"#")[0]
    # libmodsecurity decodes first, so an encoded question mark ends the path too.
    decoded = percent_decode(located)
    path = decoded.partition(b"?")[0]
    authority = _AUTHORITY.match(decoded)
    transaction.scalars |= {
        "REQUEST_METHOD": method,
        "REQUEST_LINE": b" ".join((method, uri, protocol)),
        "REQUEST_PROTOCOL": protocol,
        "REQUEST_URI_RAW": uri,
        "REQUEST_URI": decoded[authority.end() :] if authority else decoded,
        "QUERY_STRING": located.partition(b"?")[2],
        "PATH_INFO": path,
        "REQUEST_FILENAME": path,
        "REQUEST_BASENAME": _basename(path) if b"/" in path or b"\\" in path else b"",
    }


def _load_apache_request_line(transaction: Transaction) -> None:
    exchange = transaction.exchange
    located = exchange.uri.partition(b"#")[0]
    if authority := APACHE_AUTHORITY.match(located):
        located = located[authority.end() :]
    else:
        located = re.sub(rb"\A/+", b"/", located)
    path, has_query, query = located.partition(b"?")
    transaction.scalars |= {
        "REQUEST_METHOD": exchange.method,
        "REQUEST_LINE": b" ".join((exchange.method, exchange.uri, exchange.version)).rstrip(),
        "REQUEST_PROTOCOL": exchange.version or b"HTTP/0.9",
        "REQUEST_URI_RAW": exchange.uri,
    }
    if has_query:
        transaction.scalars["QUERY_STRING"] = query
    _set_apache_path(transaction, path or b"/")


def _set_apache_path(transaction: Transaction, path: bytes) -> None:
    query = transaction.scalars.get("QUERY_STRING")
    transaction.scalars |= {
        "REQUEST_FILENAME": path,
        "REQUEST_BASENAME": _basename(path),
        "REQUEST_URI": path if query is None else path + b"?" + query,
    }


def _basename(path: bytes) -> bytes:
    return path[max(path.rfind(b"/"), path.rfind(b"\\")) + 1 :]


def _interpret_header(transaction: Transaction, name: bytes, value: bytes) -> None:
    scalars, is_apache = transaction.scalars, transaction.dialect.apache_request
    if name == b"cookie":
        transaction.add_named("REQUEST_COOKIES", list(_cookies(transaction, value)))
    elif name == b"host":
        host = value.partition(b":")[0]
        scalars["SERVER_NAME"] = host.lower() if is_apache else host
    elif name == b"content-type":
        for media_type, processor in _PROCESSORS.items():
            if value.lower().startswith(media_type):
                scalars["REQBODY_PROCESSOR"] = processor
    elif name == b"authorization" and not is_apache:
        scheme, _, credentials = value.partition(b" ")
        scalars["AUTH_TYPE"] = scheme
        user, colon, _ = base64_decode_strict(credentials).partition(b":")
        if scheme == b"Basic" and colon:
            scalars["REMOTE_USER"] = user


def _cookies(transaction: Transaction, header: bytes) -> Iterator[tuple[bytes, bytes]]:
    settings, is_apache = transaction.settings, transaction.dialect.apache_request
    if is_apache and settings.cookie_format == 1:
        for key, quoted, bare in _QUOTED_COOKIE.findall(header):
            if key := key.strip():
                yield key, re.sub(rb'\\(["\\])', rb"\1", quoted) or bare.rstrip()
        return
    separator = to_bytes(settings.cookie_separator) if is_apache else b";"
    if is_apache and separator not in header and re.match(rb"[^,]*, ", header):
        # How Apache joins repeated Cookie headers.
        separator = b","
    pairs = header.removesuffix(separator).split(separator)
    if not is_apache:
        pairs[-1] = pairs[-1].rstrip()
    for pair in pairs:
        key, _, value = pair.lstrip().partition(b"=")
        if key:
            yield key, value
