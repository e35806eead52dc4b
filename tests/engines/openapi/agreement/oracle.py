"""openapi-core's verdict on an exchange."""

import warnings
from urllib.parse import parse_qsl, unquote

import openapi_core
from jsonschema_path import SchemaPath
from openapi_core.testing import MockRequest, MockResponse
from werkzeug.datastructures import MultiDict


class Oracle:
    """`root` is a parsed document, which must have no remote `$ref`."""

    def __init__(self, root):
        version, spec = "V30" if root["openapi"] < "3.1" else "V31", SchemaPath.from_dict(root)
        self._requests = getattr(openapi_core, f"{version}RequestValidator")(spec)
        self._responses = getattr(openapi_core, f"{version}ResponseValidator")(spec)

    def errors(self, exchange):
        """Of the response if there is one, and else of the request. A crash counts as an error."""
        sent, response = as_request(exchange), exchange.response
        with warnings.catch_warnings(action="ignore"):
            try:
                if response is None:
                    return self.request_errors(sent)
                headers = _as_dict(response.headers)
                answer = MockResponse(
                    response.body, response.status, headers, headers["Content-Type"]
                )
                return list(self._responses.iter_errors(sent, answer))
            except Exception as crash:
                return [crash]

    def request_errors(self, sent):
        return list(self._requests.iter_errors(sent))


def as_request(exchange):
    """What a web framework would hand over."""
    headers = _as_dict(exchange.headers)
    path, _, query = exchange.uri.decode().partition("?")
    pairs = (each.partition("=") for each in headers.get("Cookie", "").split("; ") if each)
    return MockRequest(
        f"https://{headers['Host']}",
        exchange.method.decode(),
        unquote(path),
        args=MultiDict(parse_qsl(query, keep_blank_values=True)),
        headers=headers,
        cookies=MultiDict([(name, unquote(value)) for name, _, value in pairs]),
        data=exchange.body,
        content_type=headers.get("Content-Type", ""),
    )


def _as_dict(headers):
    return {name.decode(): value.decode() for name, value in headers}
