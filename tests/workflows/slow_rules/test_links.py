import pytest

from tests.workflows.slow_rules.support import ruleset_of
from wafsim.seclang.dialect import V2, V3
from wafsim.workflows.slow_rules.links import pattern_links

LIMITS = "SecRequestBodyLimit 900000\nSecRequestBodyNoFilesLimit 70000\nSecResponseBodyLimit 5000\n"


def links_of(text, dialect=V3):
    return list(pattern_links(ruleset_of(text, dialect)))


@pytest.mark.parametrize(
    ("targets", "phase", "size", "has_line_breaks"),
    [
        ("REQUEST_HEADERS|ARGS", 2, 70_000, True),
        ("ARGS", 1, 8192, True),
        ("REQUEST_COOKIES|&ARGS", 2, 8192, False),
        ("QUERY_STRING", 2, 8192, False),
        ("FILES_TMP_CONTENT", 2, 900_000, True),
        ("RESPONSE_BODY", 4, 5000, True),
        ("REMOTE_ADDR|ARGS_COMBINED_SIZE", 2, 64, True),
    ],
)
def test_the_longest_value_is_that_of_the_widest_target(targets, phase, size, has_line_breaks):
    (link,) = links_of(f'{LIMITS}SecRule {targets} "a+" "id:1,phase:{phase}"')
    reach = link.subject.reach
    assert (reach.size_limit, b"\n" not in reach.forbidden) == (size, has_line_breaks)


def test_each_link_with_a_pattern_counts_as_it_takes_effect():
    links = links_of(
        'SecDefaultAction "phase:2,pass,t:lowercase"\n'
        'SecRule REQUEST_HEADERS "@pm a" "id:1,phase:2,chain"\n'
        'SecRule MATCHED_VAR "!b+" "t:trim,chain"\n'
        'SecRule ARGS "@verifyCC c+" "multiMatch"\n'
        'SecRule ARGS "d+" "id:2"\nSecRuleRemoveById 2\n'
    )
    assert [(e.number, e.position.number, e.is_negated, e.subject.pattern) for e in links] == [
        (2, 5, True, b"b+"),
        (3, 6, False, b"c+"),
    ]
    assert [each.subject.transformations for each in links] == [("lowercase", "trim"), ()]
    assert links[0].subject.reach.size_limit == 8192


@pytest.mark.parametrize(
    ("dialect", "own", "limits"), [(V3, 50, (50,)), (V2, 50, (50, 1500)), (V2, 9000, (1500, 1500))]
)
def test_a_pattern_can_lower_the_match_limit(dialect, own, limits):
    (link,) = links_of(f'SecRule ARGS "@rx (*LF)(*LIMIT_MATCH={own})a+" "id:1"', dialect)
    assert (link.subject.pattern, link.subject.limits) == (b"(*LF)a+", limits)


def test_a_rule_that_cannot_run_offline_is_not_passed_over_in_silence():
    (link,) = links_of('SecRule ARGS "a+" "id:1,chain"\nSecRule ARGS "@rsub s/a+/b/"', V2)
    assert link.obstacle == "the rule is switched off: @rsub rewrites live traffic"


@pytest.mark.parametrize(("dialect", "pattern"), [(V3, b"^(a+)$"), (V2, rb"^\(a\+\)$")])
def test_a_macro_is_resolved_if_it_is_a_constant(dialect, pattern):
    known, unknown = links_of(
        "SecAction \"id:1,phase:1,setvar:'tx.p=(a+)'\"\n"
        'SecRule ARGS "@rx ^%{TX.P}$" "id:2"\nSecRule ARGS "@rx %{SERVER_NAME}+" "id:3"',
        dialect,
    )
    assert (known.subject.pattern, known.obstacle) == (pattern, None)
    assert unknown.obstacle == "%{SERVER_NAME} is known only as a request runs"
