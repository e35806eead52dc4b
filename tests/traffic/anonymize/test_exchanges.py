import base64
import gzip
import json
import random
import re
from ipaddress import ip_address
from urllib.parse import parse_qs, unquote_to_bytes

import pytest

from tests.traffic.fuzzing import ROUNDS, damaged
from wafsim.model.exchange import Exchange, Response
from wafsim.model.production import Alert, Production
from wafsim.traffic.anonymize import Anonymizer

FORM = ((b"Content-Type", b"application/x-www-form-urlencoded"),)
# In each, what is between « and » must change, and nothing else.
TEXTS = [
    "q=shoes&password=«open»+«sesame»%21&user%5Bname%5D=«ann»&api_key=«k1»&page=2",
    "next=%2Freset%3Ftoken%3D«abc»%26step%3D2&passenger=two",
    '{"password": "«a»\\"«b»\\n", "pin": «1234», "session": true, "tokens": ["«x»", «7»]}',
    '{"data": "{\\"client_secret\\": \\"«hush»\\", \\"n\\": \\"x\\"}"}',
    '[{"name": "password", "value": "«hush»"}, {"name": "size", "value": "large"}]',
    '<a:Password type="x">«hush»</a:Password><token><![CDATA[«t»]]></token><size>9</size>',
    '--b\r\nContent-Disposition: form-data; name="pwd"\r\n\r\n«hush»\r\n«now»\r\n--b\r\n'
    'Content-Disposition: form-data; name="size"\r\n\r\nlarge\r\n--b--\r\n',
    '<input type="hidden" name="csrf_token" value="«t0k»"><input name="q" value="shoes">',
    'mutation { signIn(password: "«hush»", size: "large") }',
    "Write to «ann».«lee»+«shop»@«mail».«example».org, «bob»%40«mail».com or «cy»&#64;«mail».de.",
    "from «203.0.113.7»:443, [2001:«db8»::«7»] and x%2010.«1.2.3»",
    "at 12:30:45 std::map 1.2.3.4.5 999.1.1.1 http://127.0.0.1/ 169.254.169.254 @media a@b",
    "ftp://«ann»:«hush»@«files».example/ «eyJhbGciOiJub25lIn0».«eyJzdWIiOjF9».«c2ln»",
    '{"password": "«pä»\\u00«df»\\ud83d\\ud«e00»"}',
]


def anonymized(*exchanges):
    anonymizer = Anonymizer(b"key")
    for exchange in exchanges:
        anonymizer.learn(exchange)
    return [anonymizer.anonymize(exchange) for exchange in exchanges]


def header(name, value):
    return anonymized(Exchange(b"GET", b"/", headers=((name, value),)))[0].headers[0][1]


def unmarked(text):
    return re.sub("[«»]", "", text).encode()


def assert_only_marks_change(text, new):
    pieces = [piece.encode() for piece in re.split("[«»]", text)]
    at = 0
    for number, piece in enumerate(pieces):
        assert (new[at : at + len(piece)] != piece) == number % 2, (piece, new)
        at += len(piece)
    assert at == len(new)


@pytest.mark.parametrize("text", TEXTS, ids=lambda text: ascii(text[:20]))
def test_secrets_change_in_every_place_and_nothing_else_does(text):
    old = unmarked(text)
    [new] = anonymized(Exchange(b"POST", b"/", body=old, response=Response(body=old)))
    assert_only_marks_change(text, new.body)
    assert new.response.body == new.body
    if text.startswith(("{", "[")):
        assert type(json.loads(new.body)) is type(json.loads(old))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Cookie", "sid=«abc»; _ga=«GA1».«2»; «lonely»; empty="),
        ("set-cookie", "sid=«abc»; Path=/shop; HttpOnly"),
        ("Authorization", "Bearer «abc»-«def»="),
        ("Authorization", "«bare»"),
        ("Proxy-Authorization", 'Digest username="«ann»", nc=«01»'),
        ("X-Api-Key", "«abc»"),
        ("Referer", "https://shop.example/a?token=«abc»&b=c"),
        ("Forwarded", 'for=«203.0.113.7»;proto=https, for="[2001:«db8»::«1»]"'),
        ("User-Agent", "Mozilla/5.0 Chrome/131.0.0.0 («ops»@«bot».com)"),
        ("Access-Control-Allow-Credentials", "true"),
    ],
)
def test_headers(name, text):
    assert_only_marks_change(text, header(name.encode(), unmarked(text)))


def test_basic_authorization_still_decodes_to_a_name_and_a_password():
    new = header(b"Authorization", b"Basic " + base64.b64encode(b"ann:hush7"))
    assert_only_marks_change("«ann»:«hush7»", base64.b64decode(new.removeprefix(b"Basic ")))


def test_a_value_is_replaced_alike_wherever_it_stands_even_before_it_is_named():
    earlier = Exchange(
        b"GET", b"/u/a81f03c9d2/ann%40mail.example", response=Response(body=b"Tr0ub4dor-x.")
    )
    headers = (
        *FORM,
        (b"Cookie", b"sid=a81f03c9d2; theme=darkness"),
        (b"X-Real-IP", b"203.0.113.7"),
    )
    body = b"login=ann@mail.example&password=Tr0ub4dor%2Dx&q=darkness"
    later = Exchange(b"POST", b"/", headers=headers, body=body, client="203.0.113.7")
    earlier, later = anonymized(earlier, later)
    session, email = unquote_to_bytes(earlier.uri).split(b"/")[2:]
    fields = parse_qs(later.body)
    assert session != b"a81f03c9d2"
    assert later.headers[1][1].startswith(b"sid=%s;" % session)
    assert fields[b"login"] == [email] != [b"ann@mail.example"]
    assert fields[b"password"] == [earlier.response.body[:-1]] != [b"Tr0ub4dor-x"]
    assert fields[b"q"] == [b"darkness"]
    assert later.client.encode() == later.headers[2][1] != b"203.0.113.7"


def test_a_careless_password_is_replaced_up_to_the_next_field():
    text = 'password=«a» "«b»<«c»#«d»&n=1'
    [new] = anonymized(Exchange(b"POST", b"/?" + unmarked(text), headers=FORM, body=unmarked(text)))
    assert_only_marks_change(text, new.body)
    assert new.uri == b"/?" + new.body


@pytest.mark.parametrize(
    "client", ["127.0.0.1", "::1", "fe80::1%eth0", "::ffff:10.0.0.1", "1::2", "2a02::"]
)
def test_every_client_changes(client):
    [new] = anonymized(Exchange(b"GET", b"/", client=client, server=client))
    assert ip_address(new.client).version == ip_address(client).version
    assert (len(new.client), new.server) == (len(client), new.client)
    assert (new.client != client) == (client != "2a02::")


def test_what_cannot_be_searched_is_not_kept():
    packed = gzip.compress(b"password=hush", 0)
    production = Production((Alert("1", b"Bad", b"ARGS:pw", b"Matched Data: hush"),))
    [new] = anonymized(
        Exchange(b"POST", b"/", body=packed, client="ann.isp.example", production=production)
    )
    assert len(new.body) == len(packed)
    assert b"hush" not in new.body + new.production.alerts[0].data
    assert (new.production.alerts[0].message, new.production.alerts[0].variable) == (
        b"Bad",
        b"ARGS:pw",
    )
    assert "ann" not in new.client


def test_damaged_text_keeps_its_length():
    chance = random.Random(1)
    anonymizer = Anonymizer(b"key")
    for _ in range(ROUNDS):
        text = damaged(unmarked(chance.choice(TEXTS)), chance)
        name = chance.choice([b"Cookie", b"Authorization", b"X", text])
        old = Exchange(b"POST", text, headers=((name, text), *FORM), body=text)
        anonymizer.learn(old)
        assert anonymizer.anonymize(old).request_bytes == old.request_bytes
