"""Seeded exchanges for the operations of a document: valid ones, and ones with a single fault."""

import random
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from tests.engines.openapi.agreement import writing
from tests.engines.openapi.agreement.values import NoValueError, Values, spoiled
from tests.engines.openapi.support import answer, request

METHODS = ("get", "put", "post", "delete", "patch")


@dataclass(frozen=True)
class Case:
    """`values` holds each parameter by location and name, and the bodies under `body` and
    `response`. `fault` is None in a valid case, and `subject` is the value that has it.
    """

    server: str
    method: str
    template: str
    operation: dict
    parameters: dict
    values: dict
    media_type: str | None = None
    status: int | None = None
    fault: str | None = None
    subject: tuple = ()
    media: dict = field(default_factory=dict)

    def exchange(self):
        origin, base = re.fullmatch(r"((?:\w+://[^/]*)?)(.*?)/?", self.server).groups()
        path, query, cookies, body, response = self.template, [], [], b"", None
        headers = {"Host": origin.partition("//")[2] or "api.example"}
        for (location, name), parameter in self.parameters.items():
            if (location, name) not in self.values:
                continue
            value = self.values[location, name]
            value = writing.as_text(value) if "content" in parameter else value
            style = parameter.get("style", "simple" if location in ("path", "header") else "form")
            arguments = name, value, style, parameter.get("explode", style == "form")
            if location == "path":
                text = writing.escaped(writing.in_path_or_header(*arguments))
                path = path.replace(f"{{{name}}}", text)
            elif location == "header":
                headers[name] = writing.in_path_or_header(*arguments)
            else:
                (query if location == "query" else cookies).extend(writing.as_pairs(*arguments))
        if cookies:
            headers["Cookie"] = "; ".join(f"{n}={writing.escaped(v)}" for n, v in cookies)
        if ("body",) in self.values:
            encoding = self.media.get("encoding", {})
            headers["Content-Type"], body = writing.as_body(
                self.values["body",], self.media_type, encoding
            )
            body = body[:-1] if self.fault == "cut off" else body
            headers |= {"Content-Type": "video/mp4"} if self.fault == "content type" else {}
        if self.status:
            content_type, content = writing.as_body(
                self.values["response",], "application/json", {}
            )
            response = answer(self.status, {"Content-Type": content_type}, content)
        uri = base + path + (f"?{urlencode(query)}" if query else "")
        return request(f"{self.method.upper()} {uri}", headers, body, response)


class Cases:
    def __init__(self, root, seed):
        self._root = root
        self._draw = random.Random(seed)

    def operations(self):
        paths = ((path, item) for path, item in self._root["paths"].items() if path[0] == "/")
        return [(path, method) for path, item in paths for method in METHODS if method in item]

    def of(self, path, method, faults):
        """A valid request and a valid response, each followed by so many faulty ones."""
        with suppress(NoValueError):
            valid, spoilers = self._request(path, method)
            yield valid
            yield from self._faulty(valid, spoilers, faults)
            yield from self._with_responses(valid, faults)

    def _faulty(self, valid, spoilers, count):
        """Kinds of fault are drawn first, so that rare ones get their turn."""
        kinds = sorted({(subject[0], name) for subject, name, _, _ in spoilers})
        for kind in self._draw.sample(kinds, min(count, len(kinds))):
            choices = [each for each in spoilers if (each[0][0], each[1]) == kind]
            subject, name, path, replacement = self._draw.choice(choices)
            case = replace(valid, fault=name, subject=subject)
            if isinstance(path, tuple):
                yield replace(case, values=spoiled(valid.values, (subject, *path), replacement))
            else:
                yield replace(case, **replacement)

    def _request(self, path, method):
        item = self._root["paths"][path]
        operation, resolved = item[method], self._values().resolved
        server = (operation.get("servers") or self._root["servers"])[0]
        defaults = {name: each["default"] for name, each in server.get("variables", {}).items()}
        written = map(resolved, [*item.get("parameters", ()), *operation.get("parameters", ())])
        parameters = {(each["in"], each["name"]): each for each in written}
        case = Case(server["url"].format(**defaults), method, path, operation, parameters, {})
        spoilers = [
            (("route",), "path", None, {"template": f"/nowhere{path}"}),
            (("route",), "method", None, {"method": "trace"}),
        ]
        for key, parameter in parameters.items():
            if parameter.get("required") or self._draw.random() < 0.4:
                media = parameter.get("content", {}).get("application/json")
                spoilers += self._fill(case, key, (media or parameter)["schema"], not media)
            if parameter.get("required") and key[0] != "path":
                spoilers.append((key, "missing", (), ...))
        spoilers += self._add_credentials(case)
        if body := resolved(operation.get("requestBody", {})):
            media_type, media = self._draw.choice(list(body["content"].items()))
            case = replace(case, media_type=media_type, media=media)
            spoilers += self._add_body(case, body)
        return case, spoilers

    def _add_body(self, case, body):
        if "xml" in case.media_type:
            case.values["body",] = "<tea/>"
            return []
        is_json = "json" in case.media_type
        spoilers = self._fill(case, ("body",), case.media["schema"], not is_json)
        if not is_json and not case.values["body",]:
            del case.values["body",]
            return []
        spoilers.append((("body",), "content type", None, {}))
        spoilers += [(("body",), "missing body", (), ...)] * body.get("required", False)
        return spoilers + [(("body",), "cut off", None, {})] * is_json

    def _add_credentials(self, case):
        requirements = case.operation.get("security", self._root.get("security", []))
        schemes = self._root["components"].get("securitySchemes", {})
        is_needed = all(schemes[n]["type"] != "oauth2" for each in requirements for n in each)
        for name in self._draw.choice(requirements) if requirements else ():
            scheme = schemes[name]
            key = (scheme["in"], scheme["name"]) if scheme["type"] == "apiKey" else None
            word = scheme.get("scheme", "bearer").title()
            case.values[key or ("header", "Authorization")] = "k3y" if key else f"{word} azN5"
            case.parameters.setdefault(key := key or ("header", "Authorization"), {})
            if is_needed:
                yield key, "no credentials", (), ...

    def _with_responses(self, valid, faults):
        responses = valid.operation.get("responses", {})
        status = self._draw.choice([each for each in responses if not each.startswith("x-")])
        media = (
            self._values().resolved(responses[status]).get("content", {}).get("application/json")
        )
        if media and "schema" in media and status != "204":
            number = 503 if status == "default" else int(status.replace("XX", "09"))
            case = replace(valid, values=dict(valid.values), status=number)
            spoilers = self._fill(case, ("response",), media["schema"], False, "writeOnly")
            if "default" not in responses:
                spoilers.append((("response",), "status", None, {"status": 302}))
            yield case
            yield from self._faulty(case, spoilers, faults)

    def _values(self, as_text=False, withheld="readOnly"):
        return Values(self._root, self._draw, withheld, as_text)

    def _fill(self, case, key, schema, as_text, withheld="readOnly"):
        values = self._values(as_text, withheld)
        case.values[key] = values.value(schema)
        return [(key, *spoiler) for spoiler in values.spoilers]
