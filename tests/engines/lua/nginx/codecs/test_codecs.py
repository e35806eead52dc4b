import pytest

from tests.engines.lua.nginx.codecs.inputs import (
    ATTEMPT,
    EVERY_BYTE,
    for_each,
    for_odd_values,
    random_texts,
)

ON_ANY_TEXT = [
    "escape_uri",
    "unescape_uri",
    "encode_base64",
    "md5",
    "md5_bin",
    "sha1_bin",
    "crc32_short",
    "crc32_long",
]
# Lengths around the blocks of the digests, and one beyond the scratch buffer that is kept.
BINARY = [bytes(range(size)) for size in range(132)] + random_texts(EVERY_BYTE, 100, 300)
LONG = 'local text = ("a%41 +\\0\\255\'"):rep(50000)'
ESCAPED = ["%", "%", "+", "4", "1", "a", "F", "g", "%41", "%2b", "%25", "%00", "?", "\0", b"\xff"]


@pytest.mark.parametrize("name", [*ON_ANY_TEXT, "quote_sql_str"])
def test_functions_of_one_text(twins, name):
    twins.agree(for_each(BINARY + EVERY_BYTE, f"show(ngx.{name}(text))"))
    twins.agree(f"{LONG} show(ngx.md5(ngx.{name}(text)))")


@pytest.mark.parametrize("name", ON_ANY_TEXT)
def test_other_types_are_taken_as_text(twins, name):
    twins.agree(f"for _, v in ipairs {{ false, true, 1.5, 12 }} do show(ngx.{name}(v)) end")
    twins.agree(f"show(ngx.{name}(), ngx.{name}(nil))")


@pytest.mark.parametrize(
    "call",
    [
        "ngx.escape_uri, 'a b/?', value",
        "ngx.encode_base64, 'a', value",
        "ngx.decode_base64, value",
        "ngx.decode_args, value",
        "ngx.decode_args, 'a&b', value",
        "ngx.encode_args, value",
        "ngx.encode_args, { a = value }",
        "ngx.encode_args, { a = { 1, value } }",
        "ngx.hmac_sha1, value, 'text'",
        "ngx.hmac_sha1, 'key', value",
        "ngx.quote_sql_str, value",
        "require('ngx.base64').encode_base64url, value",
        "require('ngx.base64').decode_base64url, value",
    ],
)
def test_odd_arguments(twins, call):
    twins.agree(for_odd_values(f"attempt({call})"))


@pytest.mark.parametrize("name", ["encode_args", "decode_args", "hmac_sha1", "quote_sql_str"])
def test_the_number_of_arguments_is_checked(twins, name):
    shown = twins.agree(f"{ATTEMPT} attempt(ngx.{name}) attempt(ngx.{name}, 'a', 1, 2)")
    assert shown.count(b"expecting") == 2


def test_each_type_of_escape(twins):
    kinds = "for kind = -1, 7, 0.5 do attempt(ngx.escape_uri, text, kind) end"
    twins.agree(for_each([b"".join(EVERY_BYTE)], kinds))


def test_broken_escapes(twins):
    twins.agree(for_each(random_texts(ESCAPED, 2000, 20), "show(ngx.unescape_uri(text))"))


def test_an_escape_at_each_place_of_a_long_text(twins):
    twins.agree("""for n = 0, 1100 do
        local text = ("a"):rep(n) .. "%41+%4" .. ("b"):rep(1100 - n)
        show(ngx.md5(ngx.unescape_uri(text)), ngx.md5(ngx.decode_args("%41=" .. text).A))
    end""")


def test_arguments_are_decoded_up_to_a_limit(twins):
    texts = random_texts([*ESCAPED, *"&&&&===aab"], 1500, 14) + [b"a&" * n for n in (99, 100, 101)]
    limits = (
        "for _, most in ipairs { -1, 0, 1, 2, '3', 2.5 } do show(ngx.decode_args(text, most)) end"
    )
    shown = twins.agree(for_each(texts, f"show(ngx.decode_args(text)) {limits}"))
    assert b"truncated" in shown


def test_arguments_are_encoded(twins):
    twins.agree(
        for_each(BINARY[:60], "show(ngx.encode_args { [text] = { text, true, false, 1.5 } })")
    )
    twins.agree(f"{ATTEMPT} attempt(ngx.encode_args, {{ 'a' }})")
    # The order of a table's keys differs between any two VMs.
    twins.agree("show(ngx.decode_args(ngx.encode_args { a = 1, ['b c'] = '&', d = true, e = {} }))")


def test_base64_with_bad_digits_and_padding(twins):
    texts = random_texts([*"AZaz09QQQQQQQQ+/-_=", "==", "\n", "\0"], 3000, 10)
    calls = "show(ngx.decode_base64(text)) show(require('ngx.base64').decode_base64url(text))"
    twins.agree(for_each(texts, calls))
    twins.agree(f"{LONG} show(ngx.decode_base64(ngx.encode_base64(text)) == text)")


def test_base64_without_padding(twins):
    calls = "show(ngx.encode_base64(text, true), require('ngx.base64').encode_base64url(text))"
    twins.agree(for_each(BINARY, calls))


def test_hmac(twins):
    twins.agree(for_each(BINARY, "show(ngx.hmac_sha1(text, 'text'), ngx.hmac_sha1('key', text))"))


def test_an_error_names_the_line_of_the_script(twins):
    assert (
        b"case.lua:2: attempt to use function"
        in twins.ours("\nngx.encode_args { a = print }").error
    )
