"""Generates logs and other text recordings in which clients, URIs, cookies and times all differ."""

import gzip
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from common import WORDS

AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0"
LOG_FORMAT = '$msec|$remote_addr|$host|"$request"|$status|"$http_cookie"'


@dataclass(frozen=True)
class Visit:
    number: int
    client: str
    uri: str
    cookie: str
    body: str

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(1_770_000_000 + self.number, UTC)

    @property
    def stamp(self) -> str:
        return f"{self.time:%d/%b/%Y:%H:%M:%S +0000}"

    @property
    def unique_id(self) -> str:
        return f"{self.time.timestamp():.0f}42.{self.number % 10**6:06}"

    @property
    def headers(self) -> dict[str, str]:
        return {
            "Host": "shop.example",
            "User-Agent": AGENT,
            "Cookie": self.cookie,
            "Content-Type": "application/x-www-form-urlencoded",
            "Content-Length": str(len(self.body)),
        }

    @property
    def head(self) -> str:
        lines = "".join(f"{name}: {value}\n" for name, value in self.headers.items())
        return f"POST {self.uri} HTTP/1.1\n{lines}\n"

    @property
    def alert(self) -> str:
        return (
            "ModSecurity: Warning. Matched \"Operator `Rx' with parameter `a' against variable "
            f'`ARGS:q\' (Value: `a\' ) [file "site.conf"] [line "3"] [id "{self.number % 50 + 1}"] '
            f'[msg "Word"] [data "{self.uri}"] [hostname "192.0.2.1"] [uri "/"] '
            f'[unique_id "{self.unique_id}"] [ref ""]'
        )


def visits(count: int) -> Iterator[Visit]:
    draw = random.Random(0)
    for number in range(count):
        yield Visit(
            number,
            ".".join(str(draw.randrange(11, 99)) for _ in range(4)),
            f"/{draw.choice(WORDS)}/{number}?q={'+'.join(draw.choices(WORDS, k=3))}",
            f"sid={draw.randbytes(16).hex()}",
            f"email={draw.randbytes(4).hex()}%40mail.example&note={draw.choice(WORDS)}",
        )


def combined(v: Visit) -> str:
    return f'{v.client} - - [{v.stamp}] "GET {v.uri} HTTP/1.1" 200 512 "-" "{AGENT}"\n'


def in_docker(v: Visit) -> str:
    return json.dumps({"log": combined(v), "stream": "stdout", "time": v.time.isoformat()}) + "\n"


def custom(v: Visit) -> str:
    return f'{v.time.timestamp()}|{v.client}|shop.example|"GET {v.uri} HTTP/1.1"|200|"{v.cookie}"\n'


def nginx_json(v: Visit) -> str:
    line = {"time_iso8601": v.time.isoformat(), "remote_addr": v.client, "status": 200}
    line |= {"request": f"POST {v.uri} HTTP/1.1", "http_cookie": v.cookie, "request_body": v.body}
    return json.dumps(line) + "\n"


def haproxy(v: Visit) -> str:
    return (
        f"{v.time:%b %d %H:%M:%S} lb haproxy[7]: {v.client}:40000 [{v.stamp[:20]}.000] in out/a "
        f'0/0/1/2/3 200 512 - - ---- 1/1/0/0/0 0/0 "GET {v.uri} HTTP/1.1"\n'
    )


def w3c(v: Visit) -> str:
    return f"{v.time:%Y-%m-%d %H:%M:%S} {v.client} GET {v.uri.replace('?', ' ')} 200\n"


def audit(v: Visit) -> str:
    parts = {
        "A": f"[{v.stamp}] {v.unique_id} {v.client} 40000 192.0.2.1 80\n",
        "B": v.head,
        "C": f"{v.body}\n\n",
        "F": "HTTP/1.1 200\nContent-Type: text/html\n\n",
        "H": f"{v.alert}\n\n",
        "Z": "\n",
    }
    return "".join(f"---{v.number:08x}---{letter}--\n{text}" for letter, text in parts.items())


def audit_json(v: Visit) -> str:
    request = {"method": "POST", "http_version": 1.1, "uri": v.uri, "body": v.body}
    transaction = {
        "client_ip": v.client,
        "time_stamp": v.time.ctime(),
        "unique_id": v.unique_id,
        "request": request | {"headers": v.headers},
        "response": {"http_code": 200, "headers": {}},
        "messages": [{"message": "Word", "details": {"ruleId": "1", "data": v.uri}}],
    }
    return json.dumps({"transaction": transaction}) + "\n"


def error_log(v: Visit) -> str:
    return (
        f"{v.time:%Y/%m/%d %H:%M:%S} [info] 7#7: *{v.number} {v.alert}, client: {v.client}, "
        f'server: shop.example, request: "GET {v.uri} HTTP/1.1", host: "shop.example"\n'
    )


def har_entry(v: Visit) -> str:
    request = {
        "method": "POST",
        "url": f"https://shop.example{v.uri}",
        "httpVersion": "HTTP/1.1",
        "headers": [{"name": name, "value": value} for name, value in v.headers.items()],
        "postData": {"text": v.body},
    }
    response = {"status": 200, "content": {"text": v.uri * 20}}
    entry = {"startedDateTime": v.time.isoformat(), "request": request, "response": response}
    return ", " * bool(v.number) + json.dumps(entry)


def ftw_test(v: Visit) -> str:
    given = {"method": "POST", "uri": v.uri, "headers": v.headers, "data": v.body}
    return f"- stages:\n  - input: {json.dumps(given)}\n    output: {{log: {{expect_ids: [1]}}}}\n"


def trace(v: Visit) -> str:
    line = {
        "client": v.client,
        "method": "POST",
        "uri": v.uri,
        "headers": v.headers,
        "body": v.body,
    }
    return json.dumps(line) + "\n"


@dataclass(frozen=True)
class Kind:
    """`requests` is how many take about a second to convert."""

    record: Callable[[Visit], str]
    requests: int
    opening: str = ""
    ending: str = ""
    options: tuple[str, ...] = ()
    is_gzipped: bool = False
    is_concurrent: bool = False


KINDS = {
    "combined": Kind(combined, 20_000),
    "combined-gzip": Kind(combined, 20_000, is_gzipped=True),
    "docker": Kind(in_docker, 15_000),
    "log-format": Kind(custom, 15_000, options=("--log-format", LOG_FORMAT)),
    "nginx-json": Kind(nginx_json, 10_000),
    "haproxy": Kind(haproxy, 10_000),
    "w3c": Kind(
        w3c, 10_000, "#Fields: date time c-ip cs-method cs-uri-stem cs-uri-query sc-status\n"
    ),
    "audit": Kind(audit, 5_000),
    "audit-json": Kind(audit_json, 5_000),
    "audit-concurrent": Kind(audit, 5_000, is_concurrent=True),
    "error-log": Kind(error_log, 5_000),
    "har": Kind(har_entry, 5_000, '{"log": {"entries": [', "]}}"),
    "go-ftw": Kind(ftw_test, 5_000, "tests:\n"),
    "raw-http": Kind(lambda v: f"{v.head}{v.body}\n\n", 10_000),
    "trace": Kind(trace, 15_000),
    "anonymize": Kind(trace, 2_000, options=("--anonymize",)),
}


def write_recording(path: Path, requests: int, kind: Kind) -> None:
    if kind.is_concurrent:
        for visit in visits(requests):
            folder = path / f"{visit.time:%Y%m%d/%Y%m%d-%H%M}"
            folder.mkdir(parents=True, exist_ok=True)
            name = f"{visit.time:%Y%m%d-%H%M%S}-{visit.unique_id}"
            (folder / name).write_text(kind.record(visit))
        return
    with gzip.open(path, "wt") if kind.is_gzipped else path.open("w") as file:
        file.write(kind.opening)
        file.writelines(map(kind.record, visits(requests)))
        file.write(kind.ending)
