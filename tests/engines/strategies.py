"""Generated traffic. Pieces of syntax, shuffled, find far more than random bytes do."""

import json

from hypothesis import strategies as st


def made_of(*pieces, max_size=10, min_size=0):
    return st.lists(st.sampled_from(pieces), min_size=min_size, max_size=max_size).map(b"".join)


def percent_encoded(value):
    return b"".join(b"%%%02x" % byte for byte in value)


escapes = made_of(
    *b"% %u %U %4 %41 %u00 %uff 21 5e 5f ff FF 0 1 4 7 8 a f g x X u + \\ \\x \\u \\n n".split(),
    *b"& &# &#x &lt &amp &nbsp &QUOT ; 9999999999".split(),
    *(b" ", b"\n", b"\0", b"\xa0"),
)
comments = made_of(*b"/* */ / * <!-- --> -- - # < ! > a B".split(), b" ", b"\0")
commands = made_of(
    *b"\" ' \\ ^ , ; / ( a B".split(), *(bytes([b]) for b in b" \t\n\r\v\f\0\xa0\xc2")
)
paths = made_of(*b"/ / / . .. ./ ../ a b \\".split(), b"\0", max_size=12)
encodings = made_of(
    *b"QUJD QQ Q = == + / - 0x 0X 41 4 00 z".split(), b" ", b"\n", b"\r", b"\0", b"\xff"
)
utf8 = made_of(
    *(bytes([b]) for b in b"a\0\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xef\xf0\xf4\xf5\xf8")
)
values = st.one_of(escapes, comments, commands, paths, encodings, utf8, st.binary(max_size=12))

queries = made_of(*b"a A b ab ba id = = & & & + %41 %4 % ; ?".split(), max_size=14)
cookies = made_of(*b'a b B = = ; ; , " 1'.split(), b" ", min_size=1).map(bytes.strip).filter(bool)

_keys = st.sampled_from(["a", "b", "A", "c.d", ""])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 99) | st.sampled_from([1.5, "x", "", "é\n", "😀"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=3),
    max_leaves=8,
)
json_documents = json_values.map(lambda value: json.dumps(value).encode())
json_scraps = made_of(
    *b'[ ] { } , : "a" "a": " 1 0 - . e E + true tru null \\ \\u \\ud83d \\ude00 \\u0041 x'.split(),
    *(b" ", b"\n", b"\v", b"\xc3", b"\xa9", b"\xff"),
)


@st.composite
def damaged(draw, documents, scraps):
    """A document with a stretch of it replaced."""
    document = draw(documents)
    start = draw(st.integers(0, len(document)))
    return document[:start] + draw(scraps) + document[start + draw(st.integers(0, 3)) :]


xml_documents = made_of(
    *(b"<b>x</b>", b'<c d="e"/>', b"text", b"&amp;", b"&e;", b"<![CDATA[<y>]]>", b"<!-- z -->"),
    *(b"<n:a>w</n:a>", b"<b><b>deep</b></b>", b"<?p q?>", b"\xc3\xa9"),
    max_size=5,
).map(lambda content: b'<!DOCTYPE r [<!ENTITY e "entity">]><r k="v">%s</r>' % content)

_dispositions = st.sampled_from(
    [b'form-data; name="a"', b"form-data; name=b", b'form-data; name="f"; filename="x.txt"']
) | made_of(
    *(b"; name=", b"; filename=", b"; filename*=", b'"a"', b"'b'", b"c", b'""', b'"', b"\\", b" "),
    *(b";", b"; other=", b"utf-8''d"),
    max_size=5,
).map(b"form-data".__add__)
_extra_headers = st.sampled_from(
    [b""] * 5
    + [b"Content-Type: a/b\r\n", b"X: 1\r\nx: 2\r\n", b"X: 1\r\n 2\r\n", b"X: 1\r\n\v2\r\n"]
    + [b"no colon\r\n", b"X:\r\n", b"X Y: 1\r\n", b"X: 1\n"]
)
_part_data = made_of(b"x", b"yz", b"\r\n", b"\n", b"--", b"--Q", b" ", b"\0", max_size=4)
_parts = st.builds(
    lambda *pieces: b"--B\r\nContent-Disposition: %s\r\n%s\r\n%s\r\n" % pieces,
    _dispositions,
    _extra_headers,
    _part_data,
)
multipart_documents = st.builds(
    lambda parts, end: b"".join(parts) + b"--B--" + end,
    st.lists(_parts, min_size=1, max_size=3),
    st.sampled_from([b"\r\n", b"\r\n", b"", b"\n", b"\r\nafter"]),
)
multipart_scraps = made_of(b"--B", b"--", b"\r\n", b"\n", b" ", b'"', b"x", max_size=3)
multipart_types = st.sampled_from(
    [b"; boundary=B"] * 8
    + [b';boundary="B"', b" boundary=B", b"; boundary =B", b"; boundary= B", b"; Boundary=B", b""]
    + [b"; boundary=B; x=y", b"; x=y; boundary=B", b"; boundary=B; boundary=C", b'; boundary="B']
).map(b"multipart/form-data".__add__)
