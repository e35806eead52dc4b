"""Whatever bytes the traffic holds, the written rules mean those bytes and nothing else."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from wafsim.analysis.excerpts import Masking
from wafsim.engines.native import regex
from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.macros import MACRO
from wafsim.seclang.parser import parse_text
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.settings import Settings
from wafsim.workflows.tuning.cases import Case, Casebook
from wafsim.workflows.tuning.causes import Cause, Sighting
from wafsim.workflows.tuning.escaping import fits_control, key_literal, literal
from wafsim.workflows.tuning.exclusions import exclusions_for
from wafsim.workflows.tuning.queries import query_pattern
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.scopes import ANY_NAME, Scope
from wafsim.workflows.tuning.writer import write_files

PIECES = [*(bytes([each]) for each in b"\"'\\\n\r\0 ,;|/.*%{}$#?&=:a1\xff"), b"%{tx.a}", b"%2e"]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join)


def matches(pattern, value):
    return regex.Regex(pattern.encode(), regex.line_flags(V3)).search(value) is not None


@pytest.mark.parametrize("escape", [literal, key_literal])
@given(text=HOSTILE, other=HOSTILE)
def test_a_literal_matches_itself_alone(escape, text, other):
    assert matches(rf"\A{escape(text)}\z", text)
    assert matches(rf"\A{escape(text)}\z", other) == (other == text)


@given(query=HOSTILE, objected=st.sets(HOSTILE, max_size=2))
def test_a_query_fits_its_own_pattern(query, objected):
    assert matches(r"\A" + query_pattern([(query, objected)]), b"?" + query)


def test_countless_parameter_names_give_a_short_pattern():
    queries = [(b"n%d=1.5" % number, ()) for number in range(500)]
    pattern = r"\A" + query_pattern(queries)
    assert len(pattern) < 200
    assert (matches(pattern, b"?new=2.5"), matches(pattern, b"?new=../x")) == (True, False)


SEGMENTS = st.lists(st.sampled_from([b"a", b"b", b"", b"..", b"%2e", "{id}", ANY_NAME]), max_size=3)
SCOPES = st.builds(lambda tail, below: Scope((b"", *tail), below), SEGMENTS, st.booleans())


@given(wide=SCOPES, narrow=SCOPES)
def test_a_scope_holds_wherever_one_that_it_covers_does(wide, narrow):
    assume(wide.covers(narrow))
    uri = b"/".join(each if isinstance(each, bytes) else b"7" for each in narrow.segments)
    assert matches(narrow.pattern(), uri)
    assert matches(wide.pattern(), uri)
    assert wide.breadth >= narrow.breadth


@pytest.mark.parametrize("dialect", [V3, V2], ids=["v3", "v2"])
@given(path=HOSTILE, name=HOSTILE, value=HOSTILE, form=st.sampled_from(["guarded", "pattern"]))
def test_traffic_adds_no_statement_action_or_macro(dialect, path, name, value, form):
    statements = tuple(parse_text('SecRule ARGS "@rx x" "id:1,phase:2,deny"', dialect, "rules"))
    settings = Settings.from_statements(statements, dialect)
    book = Rulebook(RuleSet(dialect, statements, settings, {}, (), ()))
    uri, variable, casebook = b"/" + path, b"ARGS:" + name, Casebook()
    case = casebook.cases[1] = Case(value.decode("latin-1"), None, b"GET", uri, None, False)
    sighting = Sighting(Masking().excerpt(variable, value), frozenset([name]), None)
    form = "target" if fits_control(variable) else form
    casebook.add(case, Cause("1", 0, variable, Scope.of(uri), (form,)), sighting)
    casebook.add(case, Cause("1", 0, b"REQUEST_URI", Scope.of(uri), ("target",)), sighting)

    files = write_files(exclusions_for(casebook), book, 100)
    text = files.before + files.after
    assert all(line.isascii() and line.isprintable() for line in text.split("\n"))
    assert not any(line.endswith("\\") for line in text.split("\n") if line.startswith("#"))
    assert not MACRO.search(text)
    assert "${" not in text
    written = list(parse_text(text, dialect, "written"))
    assert len(written) == (3 if form == "guarded" else 2)
    actions = [a for each in written for link in getattr(each, "links", ()) for a in link.actions]
    assert {a.name for a in actions} <= {
        "id",
        "phase",
        "pass",
        "nolog",
        "t",
        "chain",
        "ctl",
        "setvar",
    }
    assert all(a.value.startswith("ruleRemove") for a in actions if a.name == "ctl")
