import json
from urllib.parse import urlencode
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engines import strategies as traffic
from tests.engines.harness import PARSERS, SETTINGS, outcome, post
from wafsim.engines.native import arguments
from wafsim.engines.native.bodies.json import IndexedNames, JsonError, RepeatedNames, parse_json
from wafsim.engines.native.bodies.multipart import parse_multipart
from wafsim.engines.native.bodies.urlencoded import parse_urlencoded
from wafsim.engines.native.bodies.xml import compile_xpath, parse_xml

BODY_ERROR = SETTINGS + PARSERS + 'SecRule REQBODY_ERROR "@eq 1" "id:1,phase:2,deny"\n'


@given(st.lists(st.tuples(st.binary(max_size=8), st.binary(max_size=8))))
def test_a_form_gives_back_its_fields(fields):
    assert list(parse_urlencoded(urlencode(fields).encode(), b"&")) == fields


def leaves(value, path="json"):
    if isinstance(value, dict):
        return [
            x for key, inner in value.items() for x in leaves(inner, f"{path}.{key or 'empty-key'}")
        ]
    if isinstance(value, list):
        return [x for at, inner in enumerate(value) for x in leaves(inner, f"{path}.array_{at}")]
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return [(path.encode(), text.encode())]


@given(traffic.json_values | st.text(), st.booleans(), st.sampled_from([None, 2]))
def test_json_gives_every_leaf_under_its_path(value, ascii_only, indent):
    body = json.dumps(value, ensure_ascii=ascii_only, indent=indent).encode()
    assert list(parse_json(body, IndexedNames(), 100)) == leaves(value)
    assert [leaf for _, leaf in parse_json(body, RepeatedNames(), 100)] == [
        x for _, x in leaves(value)
    ]


@given(traffic.json_values, st.data())
def test_cut_off_json_is_an_error(value, data):
    body = json.dumps([value]).encode()
    with pytest.raises(JsonError):
        list(parse_json(body[: data.draw(st.integers(0, len(body) - 1))], IndexedNames(), 100))


@given(
    st.lists(
        st.tuples(st.sampled_from([b"a", b"b c"]), st.binary(max_size=20), st.integers(0, 5000)),
        min_size=1,
        max_size=3,
    )
)
def test_multipart_gives_back_its_files_whatever_their_line_lengths(parts):
    files = [(name, b"x" * padding + data) for name, data, padding in parts]
    layout = b'--sep\r\nContent-Disposition: form-data; name="%s"; filename="f"\r\n\r\n%s\r\n'
    body = b"".join(layout % file for file in files) + b"--sep--\r\n"
    for is_apache in (False, True):
        form = parse_multipart(b"multipart/form-data; boundary=sep", body, is_apache)
        assert [(part.name, b"".join(part.pieces)) for part in form.parts] == files
        assert (form.error, form.flags) == (None, {"CRLF_LINE"})


@given(
    traffic.multipart_types,
    traffic.damaged(traffic.multipart_documents, st.binary(max_size=4)),
    st.booleans(),
)
def test_damaged_multipart_ends_complete_or_with_an_error(content_type, body, is_apache):
    form = parse_multipart(content_type, body, is_apache)
    assert form.is_complete or form.error


@given(st.lists(st.text("ab <>&\"'é😀", min_size=1), max_size=4))
def test_xml_gives_back_its_text(texts):
    parsed = parse_xml(("<r>" + "".join(f"<a>{escape(t)}</a>" for t in texts) + "</r>").encode())
    assert parsed.error is None
    assert compile_xpath("//a", {})(parsed.document) == [text.encode() for text in texts]


def test_external_entities_are_never_read(tmp_path):
    (tmp_path / "secret").write_text("the secret")
    (tmp_path / "dtd").write_text('<!ENTITY e "the secret">')
    for declaration in (
        f'[<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "dtd").as_uri()}"',
        f'[<!ENTITY % p SYSTEM "{(tmp_path / "dtd").as_uri()}">%p;]',
    ):
        parsed = parse_xml(f"<!DOCTYPE r {declaration}><r>text&e;</r>".encode())
        assert compile_xpath("/r", {})(parsed.document) == [b"text"]


def test_one_big_entity_used_often_is_stopped():
    body = b'<!DOCTYPE r [<!ENTITY e "%s">]><r>%s</r>' % (b"x" * 50_000, b"&e;" * 50_000)
    result = outcome(BODY_ERROR, post(b"text/xml", body))
    assert (result.blocked, [limit.kind[:3] for limit in result.limits]) == (True, ["XML"])


def test_names_cannot_grow_without_bound(monkeypatch):
    monkeypatch.setattr(arguments, "MAX_ARGUMENT_BYTES", 100_000)
    body = b"[" * 1000 + b"0," * 1000 + b"0" + b"]" * 1000
    result = outcome(BODY_ERROR, post(b"application/json", body))
    assert (result.blocked, result.limits[0].kind) == (True, "size of all argument names")
