import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import needs
from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.parser import parse_text
from wafsim.seclang.printer import format_statements
from wafsim.seclang.ruleset import load_rules
from wafsim.seclang.syntax import Action, Directive, Link, Marker, Operator, Rule, Target
from wafsim.seclang.vocabulary import COLLECTIONS, OPERATORS, TRANSFORMATIONS, VARIABLES

DIALECTS = pytest.mark.parametrize("dialect", [V3, V2], ids=["v3", "v2"])


def texts(dialect, *more):
    """libmodsecurity keeps escapes, so its text never holds a lone quote or backslash."""
    awkward = ['"', "'", "\\"] if dialect.apache_quoting else ['\\"', "\\'", "\\\\", "\\d"]
    pieces = [*"aZ9,:;=#@!%é\udcff", " ", "%{tx.a}", *awkward, *more]
    return st.lists(st.sampled_from(pieces), max_size=6).map(lambda found: f"x{''.join(found)}x")


def statements(dialect):
    text = texts(dialect, "|", "/")
    keys = st.text("aZ9_.-[]|,: ", max_size=5).map(lambda key: f"k{key}k")
    collections = st.sampled_from(sorted(COLLECTIONS - {"XML"}))
    plain_targets = (
        st.builds(Target, st.sampled_from(sorted(VARIABLES.names)))
        | st.builds(Target, collections, keys, st.booleans())
        | st.builds(Target, collections, st.sampled_from([r"^a\.(b|c)$", r"\/"]), st.just(True))
        | st.builds(Target, st.just("XML"), st.sampled_from(["/*", "//@*", "//a[@b='c d']"]))
    )
    signs = st.sampled_from([(False, False), (True, False), (False, True)])
    target = st.builds(
        lambda t, sign: Target(t.variable, t.key, t.is_regex, *sign), plain_targets, signs
    )
    targets = st.lists(target, min_size=1, max_size=3).map(tuple)
    operators = st.builds(
        Operator, st.sampled_from(sorted(OPERATORS.names)), st.just("") | text, st.booleans()
    )
    action = (
        st.builds(Action, st.sampled_from(["capture", "log", "nolog", "multiMatch", "block"]))
        | st.builds(Action, st.sampled_from(["msg", "tag", "logdata", "skipAfter"]), text)
        | st.builds(Action, st.just("t"), st.sampled_from(sorted(TRANSFORMATIONS.names)))
        | st.builds(Action, st.just("setvar"), text.map("tx.a=".__add__))
        | st.just(Action("ctl", "ruleRemoveTargetById=1-5;ARGS:a"))
    )
    actions = st.lists(action, max_size=4).map(tuple)
    link = st.builds(Link, targets, operators, actions) | st.builds(Link, actions=actions)

    def chained(links, number):
        def added(at):
            return (Action("id", str(number)),) * (at == 0) + (Action("chain"),) * (
                at < len(links) - 1
            )

        return Rule(
            tuple(Link(k.targets, k.operator, added(n) + k.actions) for n, k in enumerate(links))
        )

    return st.one_of(
        st.builds(chained, st.lists(link, min_size=1, max_size=3), st.integers(1, 10**7)),
        st.builds(Marker, text),
        st.builds(
            Directive, st.sampled_from(["SecRuleRemoveByMsg", "SecWebAppId"]), st.tuples(text)
        ),
        st.builds(Directive, st.just("SecRuleUpdateTargetByTag"), st.tuples(text), targets),
        st.builds(Directive, st.just("SecDefaultAction"), actions=actions.filter(bool)),
    )


@DIALECTS
def test_printing_and_parsing_round_trip(dialect):
    @given(st.lists(statements(dialect), max_size=3))
    def check(written):
        assert parse_text(format_statements(written, dialect), dialect) == written

    check()


@DIALECTS
@pytest.mark.parametrize("entry", ["rulesets/crs3.conf", "rulesets/crs4.conf", "public/plugins"])
def test_real_rule_sets_round_trip(dialect, entry):
    ruleset = load_rules([str(needs.shared(entry))], dialect)
    text = format_statements(ruleset.statements, dialect)
    assert tuple(parse_text(text, dialect)) == ruleset.statements
    assert len(ruleset.statements) > 200
