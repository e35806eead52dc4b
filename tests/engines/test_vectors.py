"""The operator and transformation vectors of secrules-language-tests.

The native engine may fail a vector only if libmodsecurity fails it in the same way.
`docs/agreement.md` lists those.
"""

import json
import re
from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import SETTINGS, dump, get, native, real, rule_file
from tests.engines.strategies import percent_encoded
from wafsim.engines.native.operators import BUILDERS
from wafsim.engines.native.transformations import transformation_table
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules
from wafsim.seclang.vocabulary import OPERATORS, TRANSFORMATIONS


def raw(text):
    """Strings hold a second layer of escapes."""
    escape = rb"\\x([0-9A-Fa-f]{2})|\\u([0-9A-Fa-f]{4})"
    return re.sub(escape, lambda m: bytes([int(m[1] or m[2], 16) & 0xFF]), text.encode())


def vectors(kind):
    files = sorted(needs.shared(f"conformance/vectors/{kind}").glob("*.json"))
    return [vector for file in files for vector in json.loads(file.read_text())]


def assert_library_agrees(rules, vector):
    request = get(b"/?v=" + percent_encoded(raw(vector["input"])))
    with real(SETTINGS + rules, "v3") as library:
        assert library(request) == native(SETTINGS + rules, "v3")(request)


def test_transformations():
    table = transformation_table(V3)
    failed = [
        vector
        for vector in vectors("transformations")
        if table[TRANSFORMATIONS.canonical(vector["name"])](raw(vector["input"]))
        != raw(vector["output"])
    ]
    assert [vector["name"] for vector in failed] == ["cssDecode", "cssDecode", "escapeSeqDecode"]
    for vector in failed:
        assert_library_agrees(dump(["ARGS:v"], steps=f"t:{vector['name']},"), vector)


def passes(vector, ruleset):
    name, argument = OPERATORS.canonical(vector["name"]), raw(vector.get("param", ""))
    if name == "pmFromFile":
        data = needs.shared("conformance/vectors/" + vector["param"].split("-tests/")[1])
        ruleset, argument = replace(ruleset, data={"list": data.read_bytes()}), b"list"
    try:
        found = BUILDERS[name](argument, ruleset)(raw(vector["input"]), None)
    except WafsimError:
        return False
    groups = [raw(group) for group in vector.get("re_groups", [])]
    captures = list(found.captures[: len(groups)]) if found else []
    return (found is not None) == bool(vector["ret"]) and captures == groups


def test_operators():
    needs.libmodsecurity()
    with rule_file(SETTINGS + "SecAction id:1") as path:
        ruleset = load_rules([path], V3)
    failed = [vector for vector in vectors("operators") if not passes(vector, ruleset)]
    names = [vector["name"] for vector in failed]
    assert names == ["ipMatch", "rxGlobal", "rxGlobal", "validateByteRange"]
    for vector in failed:
        rules = f'SecRule ARGS:v "@{vector["name"]} {vector["param"]}" "id:9,phase:2,capture"\n'
        rules += dump(["TX:0", "TX:1", "TX:2"])
        if vector["name"] == "ipMatch":
            with pytest.raises(WafsimError, match="libmodsecurity refuses"):
                assert_library_agrees(rules, vector)
        else:
            assert_library_agrees(rules, vector)
