from dataclasses import astuple

import pytest

from tests.analysis.flagged_runs import groups_of, match, request
from wafsim.analysis import summary
from wafsim.analysis.excerpts import Excerpt
from wafsim.analysis.finding_table import Blocks


def benign(*matches, **fields):
    return request(*matches, label="benign", **fields)


def effects(*matches, **fields):
    groups, _ = groups_of(benign(*matches, **fields))
    names = ("alone", "in_sum", "on_assumptions", "score_only")
    return {
        group.rule: names[astuple(group.blocks).index(1)]
        for group in (*groups.blocking, *groups.score_only)
    }


def test_a_group_is_a_rule_a_variable_and_a_path_pattern():
    groups, suspects = groups_of(
        benign(match(score=3), by=None, uri="/post/1/comment", client="192.0.2.1"),
        benign(
            match(value="a select b", span=(2, 8)), uri="/post/22/comment?x", client="192.0.2.1"
        ),
        benign(match(), match("xss"), uri="/post/3/comment", client="192.0.2.2"),
        benign(match("sql", "ARGS:name"), by=None, uri="/post/3/comment"),
        request(match(), uri="/post/4/comment", label="attack", client="192.0.2.3"),
    )
    first, second = groups.blocking
    assert (first.rule, first.variable, first.path) == ("sql", "ARGS:q", "/post/{id}/comment")
    assert (first.requests, first.clients, first.attacks) == (3, 2, 1)
    assert first.blocks == Blocks(alone=1, in_sum=1, on_assumptions=0, score_only=1)
    assert (first.example.id, first.example.value) == ("2", Excerpt("a ", "select", " b"))
    assert (second.rule, second.attacks) == ("xss", 0)
    assert [(each.variable, each.clients) for each in groups.score_only] == [("ARGS:name", None)]
    assert (suspects.total, suspects.unlikely_total) == (0, 0)


def test_only_the_terms_of_the_sum_that_blocked_are_blamed_for_it():
    quiet = {"sql": "score_only"}
    assert effects(match(), match("deny", score=None), by="deny") == quiet | {"deny": "alone"}
    assert effects(match(), match("leak"), by="sum-out") == quiet | {"leak": "alone"}
    for score in (5, None):
        found = effects(match(score=score), match("note", score=None))
        assert found == {"sql": "alone", "note": "score_only"}
    assert effects(match(), match("strict"), total=5) == {"sql": "alone", "strict": "score_only"}
    assert effects(match(), match("strict"), total=10) == {"sql": "in_sum", "strict": "in_sum"}


def test_a_match_on_what_was_not_recorded_is_in_no_group():
    assert effects(match(evidence="assumed")) == {}
    assert effects(match(), match("xss", evidence="truncated")) == {"sql": "on_assumptions"}


def test_variables_are_named_as_a_reader_knows_them():
    groups, _ = groups_of(
        benign(
            match("sql", "REQUEST_HEADERS:user-agent", "MATCHED_VARS:REQUEST_HEADERS:User-Agent")
        ),
        benign(match("chain", "ARGS:innocent", "ARGS:guilty")),
        benign(match("absent", "ARGS:id", value="0")),
    )
    assert {(each.variable, each.requests) for each in groups.blocking} == {
        ("REQUEST_HEADERS:User-Agent", 1),
        ("ARGS:*", 1),
        ("&ARGS:id", 1),
    }


def test_the_total_counts_the_groups_beyond_the_list(monkeypatch):
    monkeypatch.setattr(summary, "MAX_LISTED", 1)
    groups, _ = groups_of(*(benign(match(), uri=uri) for uri in ("/a", "/b", "/b")))
    assert (groups.blocking_total, [each.path for each in groups.blocking]) == (2, ["/b"])


@pytest.mark.parametrize("variable", ["TX:0", "MATCHED_VAR", "REQUEST_BODY", "body"])
@pytest.mark.parametrize("value", ["hunter2'--", "hunter2--"])
def test_a_secret_that_has_lost_its_name_is_still_hidden(variable, value):
    login = benign(match("sql", variable, value=value), body=b"user=bob&password=Hunter2'--")
    assert "unter2" not in repr(groups_of(login))
    assert "unter2" in repr(groups_of(login, show_secrets=True))


def test_a_match_beside_a_secret_is_shown_where_it_was_sent():
    found = match("sql", "REQUEST_URI", value="nter2&q=select", span=(8, 14))
    groups, _ = groups_of(benign(found, uri="/a?token=hunter2&q=SELECT"))
    assert groups.blocking[0].example.value == Excerpt("/a?token=***&q=", "SELECT", "", True)
    assert groups.blocking[0].example.uri == "/a?token=***&q=SELECT"
