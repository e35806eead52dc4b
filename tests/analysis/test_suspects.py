from contextlib import closing

import pytest

from tests.analysis.flagged_runs import groups_of, match, request, run_of
from wafsim.analysis.suspects import suspected_requests
from wafsim.model.outcome import Match

OTHER = "198.51.100.9"


def visitors(count=6, address="192.0.2.{}", pages=1, value="select {}", **fields):
    """The flagged requests come first, so that they have the numbers from 1."""
    clients = [address and address.format(number) for number in range(1, count + 1)]
    found = fields.pop("found", lambda number: match(value=value.format(number)))
    flagged = [request(found(n), client=client, **fields) for n, client in enumerate(clients)]
    status = fields.get("status", 200) and 200
    return flagged + [request(client=each, status=status) for each in clients for _ in range(pages)]


def vouched(*requests, traced=None):
    with closing(run_of(*requests)) as run:
        return suspected_requests(run, traced)


def evidence(*requests):
    return groups_of(*requests)[1].groups[0].evidence


def test_many_ordinary_clients_with_2xx_are_strong_evidence():
    found = evidence(*visitors())
    assert (found.strength, found.quiet_clients, found.ordinary_clients) == ("strong", 6, 6)
    assert (found.answered_2xx, found.with_status, found.distinct_values) == (6, 6, 6)
    assert vouched(*visitors()) == {1, 2, 3, 4, 5, 6}


def test_the_ranking_follows_clients_and_not_requests():
    busy = [request(match(), uri="/busy", client=OTHER) for _ in range(50)]
    some = visitors(3, "203.0.113.{}", uri="/some")
    groups = groups_of(*busy, *some, *visitors())[1].groups
    assert [(each.path, each.evidence.strength) for each in groups] == [
        ("/search", "strong"),
        ("/some", "moderate"),
        ("/busy", "weak"),
    ]


@pytest.mark.parametrize(
    ("options", "strength"),
    [
        ({"count": 4}, "moderate"),
        ({"status": 403}, "moderate"),
        ({"status": None}, "moderate"),
        ({"pages": 0}, "moderate"),
        ({"value": "payload"}, "moderate"),
        ({"value": "payload", "pages": 0, "count": 100}, "weak"),
        ({"address": None}, "weak"),
        ({"address": "10.0.0.1"}, "weak"),
        ({"address": "2001:db8::{}"}, "weak"),
        ({"address": "10.0.0.{}", "headers": ((b"X-Forwarded-For", OTHER.encode()),)}, "weak"),
    ],
)
def test_lesser_evidence_is_listed_but_never_acted_on(options, strength):
    assert evidence(*visitors(**options)).strength == strength
    assert vouched(*visitors(**options)) == set()


def test_one_value_is_enough_from_clients_that_keep_browsing():
    assert len(vouched(*visitors(value="the site's own", pages=3))) == 6


def test_a_header_that_names_the_client_itself_is_no_sign_of_a_proxy():
    names = b", ".join(b"192.0.2.%d" % number for number in range(1, 7))
    assert len(vouched(*visitors(headers=((b"X-Forwarded-For", names),)))) == 6


def test_missing_evidence_is_called_missing():
    suspects = groups_of(*visitors(address=None, status=None))[1]
    found = suspects.groups[0].evidence
    assert (found.quiet_clients, found.ordinary_clients, found.answered_2xx) == (None, None, None)
    assert [each.split(",")[0] for each in suspects.caveats] == [
        "No client was recorded",
        "No status was recorded",
    ]
    assert "--client-header" in groups_of(*visitors(address="10.0.0.1"))[1].caveats[0]


def test_a_scanner_that_gets_200_for_everything_is_not_suspected():
    probes = [request(match(rule), uri=f"/{rule}", client=OTHER) for rule in ("sql", "xss")]
    suspects = groups_of(*probes, request(client=OTHER), *visitors(pages=9))[1]
    assert ([each.path for each in suspects.groups], suspects.unlikely_total) == (["/search"], 2)
    assert "Every recorded response is a 2xx" in suspects.caveats[0]


def test_other_alerts_from_a_client_that_mostly_browses_leave_weak_evidence():
    flagged = [request(match(rule), uri=f"/{rule}", client=OTHER) for rule in ("sql", "xss")]
    pages = [request(client=client) for client in (OTHER, OTHER, OTHER, "192.0.2.1")]
    found = evidence(*flagged, *pages)
    assert (found.strength, found.doubts) == ("weak", ["1 client raised other alerts"])


def test_requests_that_the_site_refused_are_not_suspected():
    suspects = groups_of(*visitors(status=404))[1]
    assert suspects.groups == []
    assert [each.evidence.strength for each in suspects.unlikely] == ["against"]


def test_a_labelled_attack_in_the_group_stops_it():
    attack = request(match(), client=OTHER, label="attack")
    assert evidence(*visitors(), attack).doubts == ["1 labelled attack also matched here"]
    assert vouched(*visitors(), attack) == set()


@pytest.mark.parametrize(
    "riders",
    [
        [request(match(), match("xss"), client=OTHER)],
        [request(match("sql", "ARGS:q", "ARGS:id"), client=OTHER)],
        [request(match(), uri="/search/../admin", client=OTHER)],
        [request(match(), method="DELETE", client=OTHER)],
        [request(match(), client=OTHER), request(match("xss"), client=OTHER)],
        [request(match(), client=OTHER, by=None)],
        [request(match(), client=OTHER, label="benign")],
        [request(match(), match("xss", evidence="assumed"), client=OTHER)],
    ],
)
def test_one_address_adds_nothing_to_what_the_others_earned(riders):
    assert vouched(*visitors(), *riders, request(client=OTHER)) == {1, 2, 3, 4, 5, 6}


def test_a_value_that_a_policy_lists_needs_its_own_supporters():
    def typed(value):
        return match("sql", "REQUEST_HEADERS:Content-Type", value=value)

    crowd = visitors(pages=3, found=lambda number: typed(f"multipart/mixed; boundary={number}"))
    rider = request(typed("multipart/mixed; charset=ibm037"), client=OTHER)
    assert vouched(*crowd, rider) == {1, 2, 3, 4, 5, 6}


def test_traces_uncover_a_variable_that_the_run_did_not_name():
    traced = {number: [match(value=str(number)), Match("sum")] for number in range(1, 7)}
    traced[7] = [match("sql", "ARGS:id", "ARGS:q"), Match("sum")]
    assert vouched(*visitors(8), traced=traced) == {1, 2, 3, 4, 5, 6}
