import pytest

from tests.engines.harness import FORM, SETTINGS, get, post, rule_file
from wafsim.engines.protocol import EngineOptions
from wafsim.model.exchange import Response
from wafsim.replay.sampling import Drawn
from wafsim.seclang.printer import format_statements
from wafsim.workflows.optimizing.original import read_original
from wafsim.workflows.optimizing.tradeoffs import bodies, opaque, static, technologies

RULES = f"""{SETTINGS}SecRule ARGS "@rx a" "id:1,phase:2,deny"
SecRule REMOTE_ADDR "@ipMatch 192.0.2.0/24" "id:2,phase:1,deny"
"""


@pytest.fixture(scope="module")
def program():
    with rule_file(RULES) as path:
        return read_original(EngineOptions((path,))).program


def page(size, *headers, status=200):
    return Response(status, headers, b"x" * size)


@pytest.mark.parametrize(
    ("offers", "large", "setting"),
    [
        (bodies.no_responses, get(response=page(9)), "SecResponseBodyAccess Off"),
        (bodies.response_limit, get(response=page(99_000)), "SecResponseBodyLimit 32768"),
        (bodies.body_limit, post(FORM, b"x" * 99_000), "SecRequestBodyLimit 16384"),
        (bodies.arguments_limit, post(FORM, b"a=1&" * 300), "SecArgumentsLimit 256"),
    ],
)
def test_a_setting_is_offered_only_where_the_traffic_can_show_its_effect(
    program, offers, large, setting
):
    assert not list(offers(program, [Drawn(get(), 100)]))
    (offer,) = offers(program, [Drawn(get(), 99), Drawn(large, 1)])
    text = format_statements(offer.edit(program).statements, program.dialect)
    assert (setting in text, text.count(setting.split()[0] + " ")) == (True, 1)


@pytest.mark.parametrize(
    ("rules", "refuser"),
    [
        (RULES, None),
        (RULES + 'SecRule REQBODY_ERROR "!@eq 0" "id:3,phase:2,deny"', "rule 3."),
        (RULES.removeprefix(SETTINGS), "the recommended engine settings."),
    ],
)
def test_a_limit_is_unsafe_where_a_body_that_it_cuts_would_be_refused(rules, refuser):
    with rule_file(rules) as path:
        program = read_original(EngineOptions((path,))).program
    sample = [Drawn(get(), 99), Drawn(post(FORM, b"a=1&" * 9000), 1)]
    body, arguments = *bodies.body_limit(program, sample), *bodies.arguments_limit(program, sample)
    assert body.objection == arguments.objection
    assert (body.objection and body.objection.partition(" by ")[2]) == refuser


def test_a_limit_leaves_most_requests_whole(program):
    sizes = {20_000: 96, 900_000: 4}
    sample = [Drawn(post(FORM, b"x" * size), weight) for size, weight in sizes.items()]
    (offer,) = bodies.body_limit(program, sample)
    assert "32 KiB" in offer.title


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ((b"Authorization", b"Bearer " + b"a.b" * 50), ["REQUEST_HEADERS:authorization"]),
        ((b"Cookie", b"id=1; state=" + b"Zm9v" * 40), ["REQUEST_COOKIES:state"]),
        ((b"Cookie", b"note=" + b"some words " * 20), []),
        ((b"Cookie", b'x",ctl:y=' + b"Zm9v" * 40), []),
        ((b"Referer", b"https://a.example/" + b"a" * 200), []),
    ],
)
def test_only_long_opaque_values_with_a_plain_name_are_offered(header, names):
    assert [name for name, *_ in opaque.opaque_values([Drawn(get(b"/", header), 1)])] == names


@pytest.mark.parametrize(
    ("exchange", "runs", "is_unseen"),
    [
        (get(b"/index.php", response=page(0, status=404)), (), True),
        (get(b"/index.php", response=page(0)), (), False),
        (get(b"/", response=page(0, (b"X-Powered-By", b"PHP/8.2"))), (), False),
        (get(b"/", (b"Cookie", b"PHPSESSID=1")), (), False),
        (get(b"/"), ("php",), False),
    ],
)
def test_a_technology_counts_as_run_once_anything_points_to_it(exchange, runs, is_unseen):
    assert ("php" in technologies.unseen([exchange], runs)) == is_unseen


@pytest.mark.parametrize(
    ("uri", "is_static"),
    [
        (b"/lib/jquery-3.7.1/a.min.js", True),
        (b"/robots.txt", True),
        (b"/index.php/a.css", False),
        (b"/v1.2.php/a.css", False),
        (b"/v1.2/../a.css", False),
    ],
)
def test_only_plain_paths_are_static(uri, is_static):
    assert static.is_static(get(uri)) == is_static


def test_the_bypass_names_the_rules_that_block_clients(program):
    (offer,) = static.offers(program, [Drawn(get(b"/a.css"), 1), Drawn(get(b"/a.js?x=<"), 3)])
    assert offer.details == ("By their extension, css: 25% of the requests.",)
    assert offer.gives_up.endswith("bypassed too: 2.")
