"""Generated rules on the real engines. benchmarks/optimized_verdicts.py compares every case."""

from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import FORM, get, outcomes, post
from tests.firewalls import included, real_firewall
from tests.workflows.optimizing.support import compiled_files
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.traffic import Source, Traffic

BROWSER = ((b"User-Agent", b"Mozilla/5.0"), (b"Accept", b"*/*"))


def generated(tmp_path, files, dialect="v3", paranoia=None):
    text, done = compiled_files(files, tmp_path, dialect, paranoia=paranoia)
    (tmp_path / "out.conf").write_text(text, errors="surrogateescape")
    return tmp_path / "out.conf", done


def test_level_4_with_a_plugin_matches_the_same_rules_in_libmodsecurity(tmp_path):
    needs.libmodsecurity()
    *settings, core = included(needs.shared("rulesets/crs4.conf"))
    plugin = "public/plugins/wordpress-rule-exclusions-{}.conf"
    files = [*settings, *(needs.shared(plugin.format(each)) for each in ("config", "before")), core]
    out, done = generated(tmp_path, files, paranoia=4)
    cases = list(Traffic([Source(str(needs.shared("conformance/crs-4.28.0.jsonl")))]))[::100]
    cases += [post(FORM, b"pwd=%3Cscript%3E", path) for path in (b"/wp-login.php", b"/other.php")]

    def matched(paths, level):
        options = EngineOptions(tuple(map(str, paths)), paranoia=level, timed=False)
        return [e.logged_rules for e in outcomes(engine_spec("modsecurity", options).open(), cases)]

    before = matched(files, 4)
    assert matched([out], None) == before
    assert ("941100" in before[-2], "941100" in before[-1]) == (False, True)
    assert {"tags", "constants", "patterns", "empty"} <= done.keys()


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_real_server_loads_level_1_and_blocks_with_it(tmp_path, dialect):
    out, done = generated(tmp_path, [needs.shared("rulesets/crs4.conf")], dialect)
    requests = [
        get(b"/?q=red+shirts"),
        get(b"/"),
        get(b"/?q=%3Cscript%3Ealert(1)"),
        get(b"/?file=/etc/shadow"),
        post(FORM, b"id=1+union+select+pg_sleep(5)"),
    ]
    with real_firewall(dialect, out) as passes:
        passed = [passes(replace(each, headers=each.headers + BROWSER)) for each in requests]
    assert passed == [True, True, False, False, False]
    assert len(done["unreachable"].rules) > 200
