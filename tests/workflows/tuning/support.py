"""Tunes in this process, and judges other requests with the result."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.model.exchange import Exchange
from wafsim.traffic import Source, trace_line
from wafsim.workflows.tuning.job import TuneJob, run_tune
from wafsim.workflows.tuning.report import Tuning

BROWSER = ((b"Host", b"shop.example"), (b"User-Agent", b"Mozilla/5.0"), (b"Accept", b"*/*"))
FORM = "application/x-www-form-urlencoded"


def request(uri, body="", *, method=None, content_type=FORM, headers=(), **fields):
    if not isinstance(body, str | bytes):
        body, content_type = json.dumps(body), content_type.replace(FORM, "application/json")
    body = _bytes(body)
    headers = [*headers]
    if body:
        headers += [("Content-Type", content_type), ("Content-Length", str(len(body)))]
    return Exchange(
        _bytes(method or ("POST" if body else "GET")),
        _bytes(uri),
        headers=(*BROWSER, *((_bytes(name), _bytes(value)) for name, value in headers)),
        body=body,
        **fields,
    )


def form(**fields):
    return "&".join(f"{quote(name)}={quote(value)}" for name, value in fields.items())


def benign(*arguments, **fields):
    return request(*arguments, **fields, label="benign")


def attack(*arguments, **fields):
    return request(*arguments, **fields, label="attack")


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode()


@dataclass
class Tuned:
    result: Tuning
    options: EngineOptions

    @property
    def files(self):
        before, after = map(Path, self.result.files)
        return [before, *map(Path, self.options.rules), after]

    @property
    def text(self):
        """The statements of both files, without their comments."""
        lines = (line for name in self.result.files for line in Path(name).read_text().splitlines())
        return "\n".join(line for line in lines if line and not line.startswith("#"))

    @property
    def summary(self):
        return [(row.rule, *row.variables, row.path) for row in self.result.exclusions]

    def passing(self, *exchanges):
        options = replace(self.options, rules=tuple(map(str, self.files)))
        engine = NativeSpec.from_options(options).open()
        return [not each.blocked for each in engine.run(exchanges, False, Heartbeat()).outcomes]


def tuned(folder, rules, traffic, dialect="v3", paranoia=None, engine="native", **settings):
    """`rules` is a path or a text, and `traffic` a path or exchanges."""
    folder.mkdir(exist_ok=True)
    if isinstance(rules, str):
        text, rules = rules, folder / "rules.conf"
        rules.write_text(text)
    if not isinstance(traffic, Path):
        lines, traffic = b"".join(map(trace_line, traffic)), folder / "traffic.jsonl"
        traffic.write_bytes(lines)
    options = EngineOptions((str(rules),), dialect, paranoia)
    job = TuneJob([Source(str(traffic))], options, engine, out=folder / "tuned.conf", **settings)
    return Tuned(run_tune(job), options)
