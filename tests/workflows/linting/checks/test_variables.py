import pytest

from tests.engines.harness import FORM, PARSERS, SETTINGS, post, real
from tests.engines.scenarios.parts import always, link, rule, silently, upload
from tests.workflows.linting.support import found, linted, message
from wafsim.model.exchange import Response

NO_BODIES = "SecRuleEngine On\nSecRequestBodyAccess Off\nSecResponseBodyAccess Off\n"
PAGE = Response(404, ((b"Content-Type", b"text/plain"),), b"text")
VARIABLES = """
    ARGS ARGS_POST ARGS_POST_NAMES FILES FILES_COMBINED_SIZE MULTIPART_FILENAME REQBODY_PROCESSOR
    REQUEST_BODY REQUEST_BODY_LENGTH XML:/* RESPONSE_STATUS RESPONSE_HEADERS:Content-Type
    RESPONSE_BODY
""".split()  # noqa: SIM905


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_variable_is_reported_just_where_the_real_engine_has_nothing_in_it(dialect):
    reads = [(variable, phase) for variable in VARIABLES for phase in (1, 2, 3, 4)]
    text = PARSERS + "".join(
        rule(number, variable, "@rx [^0]", phase=phase)
        for number, (variable, phase) in enumerate(reads, 1)
    )
    requests = [post(FORM, b"a=1", b"/?q=1", response=PAGE), post(b"text/xml", b"<a>x</a>")]
    with real(SETTINGS + text, dialect) as see:
        filled = {int(each) for request in (*requests, upload(b"f")) for each in see(request).rules}
    reported = {int(each.rule) for each in linted(text, dialect).findings}
    assert reported == set(range(1, len(reads) + 1)) - filled


def test_an_empty_variable_beside_others_is_a_warning():
    assert found(rule(1, "ARGS|REQUEST_BODY|!ARGS_POST:a", "x", phase=1)) == ["empty-variable 1?"]
    assert found(rule(1, "ARGS|!ARGS_POST:a", "x", phase=1)) == []


def test_the_phase_is_the_chain_s_and_the_dialect_s():
    (finding,) = linted(always(1, "pass,chain", 1) + link("&ARGS_POST", "@eq 0")).findings
    assert (finding.line, finding.rule) == (2, "1")
    without_phase = 'SecRule REQUEST_BODY "x" "id:1,pass"\n'
    assert "where a rule without a phase runs. Move the rule to phase 2" in message(without_phase)
    assert found(without_phase, "v2") == []
    assert found(rule(1, "REMOTE_ADDR", "x", phase=0) + rule(2, "ARGS", "x", phase=0)) == [
        "empty-variable 2"
    ]


def test_a_tx_variable_that_only_a_later_phase_sets():
    text = rule(1, "TX:Flag", "@eq 1", phase=1) + always(2, "pass,setvar:tx.flag=1")
    assert found(text) == ["empty-variable 1"]
    assert found(text.replace("TX:", "&TX:")) == []
    assert found(silently("setvar:tx.f%{ARGS.a}=1") + text) == []


def test_body_access_counts_only_where_it_is_off_for_certain():
    text = rule(1, "ARGS_POST", "x") + rule(2, "ARGS", "x") + rule(3, "RESPONSE_BODY", "x", phase=4)
    blind = ["body-access-off 1", "body-access-off 3"]
    assert found(text, "v2", NO_BODIES) == blind
    assert found(text, "v3", NO_BODIES) == [*blind, "body-access-off"]
    assert found(text, "v2", "SecRuleEngine On\n") == []
    assert found(silently("ctl:requestBodyAccess=On") + text, "v2", NO_BODIES) == blind[1:]
    section = "<Location /a>\nSecResponseBodyAccess On\n</Location>\n"
    assert found(section + text, "v2", NO_BODIES) == blind[:1]
