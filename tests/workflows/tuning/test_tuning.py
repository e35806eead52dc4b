"""Which exclusions `tune` chooses, and which it refuses."""

import pytest

from tests import needs
from tests.workflows.tuning.support import FORM, attack, benign, form, request, tuned
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Provenance, Response
from wafsim.workflows.bundled import STARTER_RULES
from wafsim.workflows.tuning import confirming, search

ENGINE = """\
SecRuleEngine On
SecRequestBodyAccess On
SecRule REQUEST_HEADERS:Content-Type "@contains json" \
    "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
"""


def scoring(number, word, points, targets="ARGS|REQUEST_COOKIES"):
    return (
        f'SecRule {targets} "@contains {word}" '
        f"\"id:{number},phase:2,pass,log,msg:'Says {word}',tag:'all',setvar:tx.score=+{points}\"\n"
    )


SUM = 'SecRule TX:score "@ge 5" "id:99,phase:2,deny,log"\n'
SCORING = (
    ENGINE
    + scoring(10, "evil", 5)
    + scoring(11, "wicked", 5)
    + scoring(12, "odd", 3)
    + scoring(13, "queer", 2)
    + SUM
)
BLOCKING = ENGINE + "".join(
    f'SecRule ARGS "@contains {word}" "id:{number},phase:2,deny"\n'
    for number, word in ((10, "evil"), (11, "wicked"))
)


def reasons(tuning):
    return [row.reason for row in tuning.result.still_blocked]


@pytest.mark.parametrize("rules", [SCORING, BLOCKING], ids=["scoring", "blocking"])
def test_one_rule_one_variable_one_path(tmp_path, rules):
    traffic = [
        benign("/post/1/comment", "text=evil+wicked", client="192.0.2.1"),
        benign("/post/22/comment", "text=evil", client="192.0.2.2"),
        benign("/"),
        attack("/search?q=evil"),
    ]
    tuning = tuned(tmp_path, rules, traffic)
    assert tuning.summary == [
        ("10", "ARGS:text", "/post/{id}/comment"),
        ("11", "ARGS:text", "/post/{id}/comment"),
    ]
    before, after = tuning.result.before, tuning.result.after
    assert (before.benign_blocked, after.benign_blocked) == (2, 0)
    assert (before.attacks_blocked, after.attacks_blocked) == (1, 1)
    assert "# Evidence: 2 benign requests from 2 clients (id 1, 2)." in tuning.files[0].read_text()
    assert tuning.passing(
        request("/post/333/comment", "text=so+evil"),
        request("/post/1/comment", "title=evil"),
        request("/post/x/comment", "text=evil"),
        request("/post/1/comment/../../../admin", "text=evil"),
        request("/admin%0a/post/1/comment", "text=evil"),
    ) == [True, False, False, False, False]


def test_a_match_that_only_adds_score_is_left_unless_its_field_needs_an_exclusion(tmp_path):
    traffic = [benign("/a?x=odd"), benign("/b?x=evil+queer&y=odd"), benign("/c?x=odd&y=queer")]
    assert tuned(tmp_path, SCORING, traffic).summary == [
        ("10", "ARGS:x", "/b"),
        ("13", "ARGS:x", "/b"),
        ("12", "ARGS:x", "/c"),
    ]


def test_an_exclusion_that_lets_an_attack_through_is_left_out(tmp_path):
    traffic = [
        benign("/a?q=evil&r=wicked"),
        benign("/b?q=evil"),
        attack("/a?q=evil", id="probe"),
    ]
    tuning = tuned(tmp_path, SCORING, traffic)
    # The other exclusion for the first request would now help nobody.
    assert tuning.summary == [("10", "ARGS:q", "/b")]
    (left_out,) = tuning.result.left_out
    assert (left_out.rule, left_out.path, left_out.attacks) == ("10", "/a", ["probe"])
    assert reasons(tuning) == ["to exclude rule 10 would let attack probe through"]
    assert tuning.result.after.attacks_blocked == 1


def test_only_as_much_is_left_out_as_the_attack_needs(tmp_path):
    honest = [benign("/a?q=evil"), benign("/a?q=very+evil"), benign("/a?q=wicked")]
    tuning = tuned(tmp_path, SCORING, [*honest, attack("/a?q=evil+wicked")])
    assert tuning.summary == [("10", "ARGS:q", "/a")]
    assert [row.id for row in tuning.result.still_blocked] == ["3"]


def test_an_attack_that_other_rules_still_block_costs_no_exclusion(tmp_path):
    tuning = tuned(tmp_path, SCORING, [benign("/a?q=evil"), attack("/a?q=evil+wicked")])
    assert (tuning.summary, tuning.result.left_out) == ([("10", "ARGS:q", "/a")], [])


def paths(tmp_path, uris, *more, **request_fields):
    traffic = [*(benign(uri, **request_fields) for uri in uris), *more]
    tuning = tuned(tmp_path, SCORING, traffic)
    assert tuning.result.after.benign_blocked == 0
    return tuning, sorted(row.path for row in tuning.result.exclusions)


def test_paths_are_joined_only_when_there_are_many(tmp_path):
    few = [f"/wiki/page-{n}/edit?q=evil" for n in range(9)]
    assert len(paths(tmp_path, few)[1]) == 9
    tuning, found = paths(tmp_path, [*few, "/wiki/last/edit?q=evil", "/wiki/a%2Fb/edit?q=evil"])
    assert found == ["/wiki/a%2Fb/edit", "/wiki/{name}/edit"]
    others = ("/wiki/new/edit", "/wiki/../edit", "/wiki/%2e%2e/edit", "/wiki/a/b/edit", "/wiki/a")
    assert tuning.passing(*(request(f"{path}?q=evil") for path in others)) == [True] + [False] * 4


def test_scattered_paths_join_below_what_they_share(tmp_path):
    tuning, found = paths(tmp_path, [f"/u/x/name{n}/post{n}?q=evil" for n in range(20)])
    assert found == ["/u/x/..."]
    others = ("/u/x/a/b/c/", "/u/x/../../admin", "/u/xy", "/admin")
    assert tuning.passing(*(request(f"{path}?q=evil") for path in others)) == [True] + [False] * 3


def test_the_first_segment_is_never_a_placeholder(tmp_path):
    assert len(paths(tmp_path, [f"/page{n}?q=evil" for n in range(19)])[1]) == 19
    assert paths(tmp_path, [f"/page{n}?q=evil" for n in range(20)])[1] == ["every path"]


def test_a_cookie_on_several_paths_is_excluded_after_the_rules(tmp_path):
    tuning, found = paths(tmp_path, [f"/p{n}" for n in range(5)], headers=[("Cookie", "c=evil")])
    assert found == ["every path"]
    assert tuning.text == 'SecRuleUpdateTargetById 10 "!REQUEST_COOKIES:c"'
    assert tuning.text in tuning.files[-1].read_text()
    assert tuning.files[-1].name == "tuned-after.conf"


def test_a_widened_exclusion_narrows_again_for_an_attack(tmp_path):
    uris = [f"/wiki/p{n}?q=evil" for n in range(10)] + [f"/top{n}?q=evil" for n in range(19)]
    assert paths(tmp_path, uris)[1] == ["every path"]
    assert "/wiki/{name}" in paths(tmp_path, uris, attack("/admin?q=evil"))[1]
    tuning, found = paths(tmp_path, uris, attack("/wiki/admin?q=evil"))
    assert (len(found), tuning.result.left_out, tuning.result.after.attacks_blocked) == (29, [], 1)


def test_a_rule_on_the_path_is_never_widened(tmp_path):
    rules = ENGINE + scoring(10, ".bak", 5, "REQUEST_FILENAME") + SUM
    tuning = tuned(tmp_path, rules, [benign(f"/files/f{n}.bak") for n in range(30)])
    assert len(tuning.summary) == 30
    assert tuning.passing(request("/files/secret.bak")) == [False]


def test_a_number_in_a_path_that_the_rule_reads_stands_for_no_other(tmp_path):
    rules = ENGINE + scoring(10, "/user/", 5, "REQUEST_URI") + SUM
    tuning = tuned(tmp_path, rules, [benign("/user/7")])
    assert tuning.passing(request("/user/7"), request("/user/1")) == [True, False]


@pytest.mark.parametrize("limit", ["2", "%{tx.most}"])
def test_a_count_is_raised_but_stays_below_what_is_inspected(tmp_path, limit):
    def with_arguments(count):
        return benign("/", "&".join(f"a{n}=1" for n in range(count)))

    rules = ENGINE + (
        'SecArgumentsLimit 9\nSecAction "id:2,phase:1,pass,nolog,setvar:tx.most=2"\n'
        f'SecRule &ARGS "@gt {limit}" "id:10,phase:2,deny"\n'
    )
    tuning = tuned(tmp_path, rules, [with_arguments(6)])
    assert tuning.passing(*map(with_arguments, (6, 8, 9, 30))) == [True, True, False, False]


def test_a_guard_that_holds_back_does_not_open_every_path(tmp_path):
    own = 'SecAction "id:5,phase:1,pass,nolog,ctl:ruleRemoveTargetById=10;ARGS:a"\n'
    tuning = tuned(tmp_path, own + SCORING, [benign("/?a=evil&b+c=evil")])
    assert tuning.passing(request("/other?b+c=evil")) == [False]


def test_a_charset_is_let_in_with_the_starter_rules(tmp_path):
    def posted(charset):
        return benign("/a", "a=1", content_type=f"{FORM}; charset={charset}")

    tuning = tuned(tmp_path, STARTER_RULES, [posted("Shift_JIS")])
    assert tuning.passing(posted("Shift_JIS"), posted("utf-7")) == [True, False]


def test_too_many_exclusions_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "MAX_EXCLUSIONS", 2)
    with pytest.raises(WafsimError, match="would take 3 exclusions"):
        tuned(tmp_path, SCORING, [benign("/?a=evil&b=evil&c=evil")])


def test_the_whole_uri_is_excluded_only_for_queries_like_those_seen(tmp_path):
    rules = ENGINE + scoring(10, "../", 5, "REQUEST_URI_RAW|ARGS:next") + SUM
    tuning = tuned(tmp_path, rules, [benign("/in?next=../a&to=a%40b.example")])
    queries = ("to=c%40d.example&next=../../b", "next=../a&to=../x", "next=a&z=../x", "../x=1")
    assert tuning.passing(*(request(f"/in?{each}") for each in queries)) == [True] + [False] * 3


def test_items_of_a_list_count_as_one_variable(tmp_path):
    def order(*notes, **more):
        return {"items": [{"note": note} for note in notes], **more}

    tuning = tuned(tmp_path, SCORING, [benign("/order", order("evil", "evil", "fine", "evil"))])
    assert tuning.summary == [("10", "ARGS:json.items.array_{n}.note", "/order")]
    assert tuning.passing(
        request("/order", order(*["fine"] * 20, "evil")),
        request("/order", order("evil", other="evil")),
        request("/other", order("evil")),
    ) == [True, False, False]


def test_json_names_follow_the_dialect(tmp_path):
    traffic = [benign("/a", {"post": {"html": "evil"}})]
    assert tuned(tmp_path, SCORING, traffic, "v3").summary[0][1] == "ARGS:json.post.html"
    assert tuned(tmp_path, SCORING, traffic, "v2").summary[0][1] == "ARGS:post.html"


def test_of_a_chain_only_the_guilty_variable_is_excluded(tmp_path):
    rules = ENGINE + (
        'SecRule ARGS "@rx ." "id:10,phase:2,deny,chain"\nSecRule MATCHED_VARS "@contains evil"\n\n'
        'SecRule REQUEST_METHOD "@streq GET" "id:11,phase:2,deny,chain"\n'
        'SecRule ARGS "@contains wicked" "t:none"\n'
    )
    tuning = tuned(tmp_path, rules, [benign("/?a=1&b=evil&c=2&d=wicked&e=3")])
    assert tuning.summary == [("10", "ARGS:b", "/"), ("11", "ARGS:d", "/")]
    assert tuning.passing(request("/?a=evil"), request("/?d=wicked&e=wicked")) == [False, False]


@pytest.mark.parametrize("more", ["", ',chain"\nSecRule REQUEST_METHOD "@streq GET" "t:none'])
def test_a_rule_that_sets_a_flag_is_excluded_and_not_the_one_that_blocks(tmp_path, more):
    rules = ENGINE + (
        'SecRule ARGS "@contains evil" "id:10,phase:2,pass,nolog,setvar:tx.bad=1"\n'
        f'SecRule TX:bad "@eq 1" "id:99,phase:2,deny{more}"\n'
    )
    assert tuned(tmp_path, rules, [benign("/?q=evil")]).summary == [("10", "ARGS:q", "/")]


POLICY = """\
SecRule REQUEST_METHOD "!@within %{tx.methods}" "id:20,phase:1,deny"
SecRule REQUEST_HEADERS_NAMES "@rx ^.*$" \
    "id:21,phase:1,deny,capture,t:lowercase,setvar:tx.h_%{tx.0}=/%{tx.0}/,chain"
SecRule TX:/^h_/ "@within %{tx.headers}" "t:none"
SecRule ARGS "@gt %{tx.length}" "id:22,phase:2,deny,t:length"
SecRule REQUEST_HEADERS:Content-Type "@rx ^[^;]+" \
    "id:23,phase:1,deny,capture,setvar:tx.type=|%{tx.0}|,chain"
SecRule TX:type "!@within %{tx.types}" "t:none"
"""
SETTINGS = {
    "methods": "GET POST",
    "headers": "/proxy/ /if/",
    "length": "100",
    "types": "|application/json| |application/x-www-form-urlencoded|",
}
DEFAULTS = "".join(
    f'SecRule &TX:{name} "@eq 0" "id:{number},phase:1,pass,nolog,setvar:\'tx.{name}={value}\'"\n'
    for number, (name, value) in enumerate(SETTINGS.items(), 2)
)
POLICY_TRAFFIC = [
    benign("/item/1", method="PUT"),
    benign("/dav", headers=[("If", "x")]),
    benign("/dav", headers=[("Proxy", "x")]),
    benign("/one", headers=[("If", "x")]),
    benign("/long", form(a="x" * 130)),
    benign("/long", form(a="x" * 340)),
    benign("/beacon", {"a": 1}, content_type="text/plain; charset=utf-8"),
    benign("/csv", "a,b", content_type="text/csv"),
]
BEYOND_POLICY = [
    request("/item/1", method="DELETE"),
    request("/item/1", method="PU"),
    request("/other", method="PUT"),
    request("/one", headers=[("Proxy", "x")]),
    request("/other", form(a="x" * 130)),
    request("/beacon", "a,b", content_type="text/csv"),
    request("/beacon", {"a": "x" * 200}, content_type="text/plain"),
]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_policy_is_changed_by_its_setting(tmp_path, dialect):
    tuning = tuned(tmp_path, ENGINE + DEFAULTS + POLICY, POLICY_TRAFFIC, dialect)
    assert {row.form for row in tuning.result.exclusions} == {"setting"}
    assert tuning.result.after.benign_blocked == 0
    assert "setvar:'tx.methods=GET POST PUT'" in tuning.text
    assert "ruleRemove" not in tuning.text
    assert not any(tuning.passing(*BEYOND_POLICY))
    lengths = (request("/long", form(a="x" * size)) for size in (500, 501))
    assert tuning.passing(*lengths) == [True, False]
    (csv,) = (row for row in tuning.result.exclusions if row.path == "/csv")
    assert "No parser reads these bodies" in csv.remarks[0]


def test_a_setting_that_the_rules_overwrite_gives_way_to_a_target(tmp_path):
    values = ",".join(f"setvar:'tx.{name}={value}'" for name, value in SETTINGS.items())
    rules = f'{ENGINE}SecAction "id:2,phase:1,pass,nolog,{values}"\n{POLICY}'
    tuning = tuned(tmp_path, rules, POLICY_TRAFFIC)
    forms = {row.rule: row.form for row in tuning.result.exclusions}
    assert forms == {"20": "target", "21": "target", "22": "setting", "23": "target"}
    assert tuning.result.after.benign_blocked == 0
    assert not any(tuning.passing(*BEYOND_POLICY))


def test_a_hostile_value_does_not_get_into_a_setting(tmp_path):
    traffic = [
        benign("/a", "x", content_type="a/b|text/csv"),
        benign("/b", method="X',ctl:ruleEngine=Off,msg:'"),
        benign("/c", method="XDELETEX"),
    ]
    tuning = tuned(tmp_path, ENGINE + DEFAULTS + POLICY, traffic)
    assert tuning.result.after.benign_blocked == 0
    assert "ctl:ruleEngine" not in tuning.text
    others = request("/a", "x", content_type="text/csv"), request("/c", method="DELETE")
    assert tuning.passing(*others) == [False, False]


def test_only_the_method_of_an_attack_is_left_out(tmp_path):
    traffic = [
        benign("/a", method="PUT"),
        benign("/a", method="DELETE"),
        attack("/a", method="PUT"),
    ]
    tuning = tuned(tmp_path, ENGINE + DEFAULTS + POLICY, traffic)
    assert tuning.passing(*traffic) == [False, True, False]


@pytest.mark.parametrize(
    ("rule", "exchange", "reason"),
    [
        (
            'SecRule REQBODY_ERROR "!@eq 0" "id:10,phase:2,deny"',
            benign("/", "{", content_type="application/json"),
            "could not be inspected in full",
        ),
        (
            'SecRule REMOTE_ADDR "@ipMatch 192.0.2.0/24" "id:10,phase:1,deny"',
            benign("/", client="192.0.2.1"),
            "judges the client",
        ),
        (
            'SecRule REQUEST_HEADERS:X-Api-Key "!@streq k" "id:10,phase:1,deny"',
            benign("/", headers=[("X-Api-Key", "old")]),
            "checks a credential",
        ),
        (
            'SecAction "id:9,phase:1,pass,nolog,setvar:tx.score=+5"\n'
            'SecRule REQUEST_URI "@beginsWith /" "id:10,phase:2,deny,chain"\n'
            'SecRule TX:score "@ge 5" "t:none"',
            benign("/"),
            "rule 10 blocks it on behalf of other rules",
        ),
        *(
            (
                f'SecRule REQUEST_URI "@beginsWith /" "id:10,phase:2,deny,chain"\n'
                f'SecRule {link} "t:none"',
                benign("/", "{", content_type="application/json", client="192.0.2.1", time=1.0),
                reason,
            )
            for link, reason in (
                ('REMOTE_ADDR "!@ipMatch 10.0.0.0/8"', "judges the client"),
                ('TIME_YEAR "@gt 0"', "or the time"),
                ('&REQUEST_HEADERS:Authorization "@eq 0"', "checks a credential"),
                ('REQBODY_ERROR "!@eq 0"', "could not be inspected"),
            )
        ),
        (
            'SecArgumentsLimit 3\nSecRule &ARGS "@ge 3" "id:10,phase:2,deny"',
            benign("/?a=1&b=2&c=3"),
            "could not be inspected",
        ),
        (scoring(10, "evil", 5) + SUM, benign("/a;jsessionid=F00?q=evil"), "holds a secret"),
        (scoring(10, "evil", 5) + SUM, benign("/reset/q7Rk2ZpV9xLm?q=evil"), "holds a secret"),
        (
            "SecRequestBodyLimit 10\nSecRequestBodyLimitAction Reject",
            benign("/", "a=" + "x" * 20),
            "limit on the size",
        ),
        (
            scoring(10, "evil", 5, "ARGS_NAMES") + SUM,
            benign("/", '{"text":"evil","password":"s3cret"}'),
            "a name with a secret",
        ),
        (scoring(10, "evil", 5) + SUM, benign("/ok/../admin?q=evil"), "holds '..'"),
        (scoring(10, "evil", 5) + SUM, benign("/ok/%252e%252e;/admin?q=evil"), "holds '..'"),
        (scoring(10, "evil", 5) + SUM, benign("/admin%0a/ok?q=evil"), "control character"),
        (scoring(10, "evil", 5) + SUM, benign(f"/{'x' * 2000}?q=evil"), "longer than"),
        (
            scoring(10, "Mozilla", 5, "REQUEST_HEADERS:User-Agent") + SUM,
            benign("/", provenance=Provenance(assumed=frozenset({"header:user-agent"}))),
            "the recording does not hold",
        ),
    ],
)
def test_what_is_never_excluded(tmp_path, rule, exchange, reason):
    tuning = tuned(tmp_path, f"{ENGINE}{rule}\n", [exchange])
    assert tuning.text == ""
    assert reason in reasons(tuning)[0]


def test_ids_are_free_and_out_of_reach_of_removals(tmp_path):
    rules = SCORING + (
        'SecAction "id:50000,phase:1,pass,nolog,ctl:ruleRemoveById=50002"\n'
        "SecRuleRemoveById 50003-50010\n"
    )
    tuning = tuned(tmp_path, rules, [benign("/?q=evil+wicked")])
    assert [row.ids for row in tuning.result.exclusions] == [["50001"], ["50011"]]


def test_a_second_tuning_adds_to_the_first(tmp_path):
    first = tuned(tmp_path / "first", SCORING, [benign("/a?q=evil")])
    rules = "".join(path.read_text() for path in first.files)
    second = tuned(tmp_path / "second", rules, [benign("/a?q=evil"), benign("/b?q=evil")])
    assert [(row.ids, row.path) for row in second.result.exclusions] == [(["50001"], "/b")]


def test_free_text_is_excluded_from_every_rule_unless_an_attack_is_in_it(tmp_path):
    traffic = [benign("/a?text=evil"), benign("/b?text=evil"), attack("/b?text=wicked", id="probe")]
    assert "ARGS:text (2 of 2)" in tuned(tmp_path, SCORING, traffic).result.notes[0]
    tuning = tuned(tmp_path, SCORING, traffic, free_text=["ARGS:Text", "ARGS:unused"])
    assert tuning.summary == [("all", "ARGS:text", "/a"), ("10", "ARGS:text", "/b")]
    assert tuning.passing(request("/a?text=wicked"), request("/a?x=wicked")) == [True, False]
    unused, spoiled = tuning.result.warnings
    assert ("ARGS:unused has no effect" in unused, "attack probe would pass" in spoiled) == (
        True,
        True,
    )


def test_suspected_false_positives_are_used_only_on_request(tmp_path):
    traffic = [benign("/")]
    for n in range(30):
        seen = {"client": f"198.51.100.{n}", "response": Response(200)}
        traffic += [request(f"/page{page}", **seen) for page in range(4)]
        traffic.append(request(f"/search?q=evil+number+{n}", **seen))
    traffic.append(request("/admin?q=wicked", client="203.0.113.9", response=Response(200)))
    assert tuned(tmp_path, SCORING, traffic).summary == []
    tuning = tuned(tmp_path, SCORING, traffic, use_suspected=True)
    assert tuning.summary == [("10", "ARGS:q", "/search")]
    assert "30 requests only suspected to be benign" in tuning.files[0].read_text()
    after = tuning.result.after
    assert (tuning.result.suspected, after.suspected_blocked, after.unlabelled_blocked) == (
        30,
        0,
        1,
    )


def test_a_suspected_request_gains_nothing_that_the_evidence_was_not_about(tmp_path):
    traffic = []
    for n, page in enumerate([*(f"page {n}" for n in range(10)), "evil"]):
        seen = {"client": f"198.51.100.{n}", "response": Response(200)}
        traffic += [request(f"/page{number}", **seen) for number in range(4)]
        traffic.append(request("/beacon", {"page": page}, content_type="text/plain", **seen))
    rules = ENGINE + DEFAULTS + POLICY + scoring(10, "evil", 5) + SUM
    tuning = tuned(tmp_path, rules, traffic, use_suspected=True)
    assert [row.rule for row in tuning.result.exclusions] == ["23"]
    assert reasons(tuning) == ["rule 10 matches it too, and nothing speaks for that"]


def test_unlabelled_requests_that_now_pass_are_listed(tmp_path):
    tuning = tuned(tmp_path, SCORING, [benign("/?q=evil"), request("/?q=evil&token=s3cret")])
    assert [row.uri for row in tuning.result.unlabelled_newly_allowed] == ["/?q=evil&token=***"]
    assert "No labelled attack" in tuning.result.warnings[0]


def test_secrets_stay_out_of_the_file(tmp_path):
    rules = (
        ENGINE
        + scoring(10, "evil", 5, "ARGS|REQUEST_COOKIES|REQUEST_URI|REQUEST_BODY|XML:/*")
        + SUM
    )
    rules += 'SecRule REQUEST_URI "@streq /d" "id:2,phase:1,pass,ctl:requestBodyProcessor=XML"\n'
    traffic = [
        benign("/a", "password=evil-s3cret"),
        benign("/d", "<a><password>s3cret</password><b>evil</b></a>", content_type="text/xml"),
        benign("/b?token=s3cret&q=evil"),
        benign("/c", headers=[("Cookie", "c=evil-s3cret")]),
    ]
    tuning = tuned(tmp_path, rules, traffic)
    assert tuning.result.after.benign_blocked == 0
    assert "s3cret" not in tuning.files[0].read_text() + repr(tuning.result)


def test_large_traffic_is_searched_in_part_and_proven_in_whole(tmp_path, monkeypatch):
    traffic = [
        *(benign(f"/fine{n}") for n in range(5)),
        request("/b?q=evil"),
        benign("/a?q=evil"),
        benign("/b?q=evil&r=odd&s=queer"),
        attack("/a?q=evil"),
    ]
    whole = tuned(tmp_path, SCORING, traffic).result
    monkeypatch.setattr(search, "_FEW_REQUESTS", 0)
    assert tuned(tmp_path, SCORING, traffic).result == whole
    assert (whole.after.benign_blocked, len(whole.unlabelled_newly_allowed)) == (1, 1)


def test_an_attack_that_passes_through_a_counter_is_noticed(tmp_path):
    rules = ENGINE + (
        'SecAction "id:2,phase:1,pass,nolog,initcol:ip=%{REMOTE_ADDR}"\n'
        'SecRule IP:strikes "@ge 1" "id:3,phase:1,deny"\n'
        'SecRule ARGS "@contains evil" "id:10,phase:2,deny,setvar:ip.strikes=+1"\n'
    )
    traffic = [benign("/a?q=evil", client="192.0.2.1"), attack("/b", client="192.0.2.1")]
    result = tuned(tmp_path, rules, traffic).result
    assert (result.exclusions, result.after.attacks_blocked, len(result.left_out)) == ([], 1, 1)


def test_without_benign_traffic_there_is_nothing_to_tune(tmp_path):
    with pytest.raises(WafsimError, match="no request is labelled benign"):
        tuned(tmp_path, SCORING, [request("/?q=evil")])
    assert not (tmp_path / "tuned.conf").exists()


def test_the_library_confirms_what_the_fast_path_has_proven(tmp_path, monkeypatch):
    needs.libmodsecurity()
    monkeypatch.setattr(confirming, "MOST_CONFIRMED", 2)
    traffic = [benign("/a?q=evil"), benign("/b?q=evil"), attack("/c?q=evil"), benign("/")]
    result = tuned(tmp_path, BLOCKING, traffic, engine="auto").result
    assert result.engine.name == "native"
    assert result.notes[0].endswith("confirms 2 of the 3 requests in question.")
    assert not result.warnings


def test_a_verdict_that_the_library_does_not_confirm_is_a_warning(tmp_path):
    needs.libmodsecurity()
    # The library is on today's clock, and the native engine on the recording's.
    rules = BLOCKING + 'SecRule TIME_YEAR "@eq 1970" "id:20,phase:2,deny"\n'
    traffic = [benign("/a?q=evil", time=1e9), attack("/b", time=1.0)]
    result = tuned(tmp_path, rules, traffic, engine="auto").result
    assert "decides 1 otherwise than the native engine" in result.warnings[0]
