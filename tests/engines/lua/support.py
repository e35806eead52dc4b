"""Runs nginx scripts in this process."""

from typing import NamedTuple

from wafsim.engines.lua.nginx.engine import NginxLuaSpec
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.model.exchange import Exchange
from wafsim.model.lua_options import LuaOptions
from wafsim.model.rules import LoadedRules


class Ran(NamedTuple):
    result: BatchResult
    loaded: LoadedRules

    @property
    def outcomes(self):
        return self.result.outcomes

    @property
    def blamed(self):
        return [outcome.logged_rules for outcome in self.outcomes]

    @property
    def ranking(self):
        rules = self.result.totals.rules
        return sorted(rules, key=lambda rule: -rules[rule].total_ns)


def get(uri, **fields):
    headers = ((b"Host", b"shop.example"), *fields.pop("headers", ()))
    return Exchange(b"GET", uri.encode(), headers=headers, client="203.0.113.7", **fields)


def open_script(*scripts, timeout=10.0, **options):
    rules = tuple(map(str, scripts))
    return NginxLuaSpec.from_options(
        EngineOptions(rules, timeout=timeout, lua=LuaOptions(**options))
    ).open()


def run_script(folder, code, *requests, timed=False, **options):
    """Each request is a URI or an exchange. The script is `waf.lua`."""
    script = folder / "waf.lua"
    script.write_bytes(code if isinstance(code, bytes) else code.encode())
    engine = open_script(script, **options)
    batch = [get(each) if isinstance(each, str) else each for each in requests]
    return Ran(engine.run(batch, timed, Heartbeat()), engine.loaded)
