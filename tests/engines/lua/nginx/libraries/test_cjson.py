import json
import random

import pytest

from tests.engines.lua.nginx.codecs.inputs import (
    ATTEMPT,
    EVERY_BYTE,
    for_each,
    for_odd_values,
    random_texts,
)

NEW = 'local cjson, safe = require("cjson").new(), require("cjson.safe").new()'
TOKENS = [
    *'{}[][],,:" \n\0\\',
    *('"a"', '"b":', "true", "false", "null", "tru", "   ", "1", "-0", "1.5e3", "01", "0x1F", "+1"),
    *("-", ".5", "1.", "1e", "inf", "-Infinity", "NaN", "1e999"),
]
IN_STRINGS = [
    *("\\" + letter for letter in 'n/xu"\\'),
    *(r"\u" + code for code in ("0041", "00e9", "20AC", "0000", "d83d", "de00", "12")),
    *(r"\ud83d\ude00", "a", "\n", "\0", b"\xff", "plain letters " * 4),
]
SETTINGS = [
    "encode_sparse_array",
    "encode_max_depth",
    "decode_max_depth",
    "encode_number_precision",
    "encode_keep_buffer",
    "encode_invalid_numbers",
    "decode_invalid_numbers",
]


def document(draw, depth=0):
    size = draw.randrange(4)
    if depth < 4 and draw.random() < 0.3:
        return [document(draw, depth + 1) for _ in range(size)]
    if depth < 4 and draw.random() < 0.4:
        return {draw.choice("abé"): document(draw, depth + 1) for _ in range(size)}
    return draw.choice([None, True, False, draw.uniform(-1e6, 1e6), 10**size, 'é"/\n😀' * size])


@pytest.mark.parametrize("is_lenient", ["true", "false"])
def test_random_tokens(twins, is_lenient):
    decoding = for_each(random_texts(TOKENS, 4000, 6), "show(safe.decode(text))")
    twins.agree(f"{NEW} safe.decode_invalid_numbers({is_lenient}) {decoding}")


def test_random_strings(twins):
    texts = [b'["%s"]' % text for text in random_texts(IN_STRINGS, 2000, 4)]
    twins.agree(
        NEW + for_each(texts + [text[:-2] for text in texts], "attempt(cjson.decode, text)")
    )


def test_documents_whole_and_damaged(twins):
    draw = random.Random(0)
    texts = [json.dumps(document(draw), indent=draw.choice([None, 2])) for _ in range(500)]
    twins.agree(NEW + for_each(texts, "show(cjson.decode(cjson.encode(cjson.decode(text))))"))
    cuts = [(text, draw.randrange(len(text))) for text in texts * 4]
    damaged = [text[:at] + draw.choice(TOKENS) + text[at + 1 :] for text, at in cuts]
    twins.agree(NEW + for_each(damaged, "show(safe.decode(text))"))


def test_the_bits_of_a_nan_do_not_become_another_type(twins):
    assert (
        twins.ours(f"{NEW} show(type(cjson.decode '-nan(0xdffffffffffff)'))").body == b'"number"\n'
    )


def test_nesting(twins):
    twins.agree(f"""{NEW}
    for _, depth in ipairs {{ 1000, 1001, 100000 }} do
        for _, pair in ipairs {{ {{ "[", "]" }}, {{ '{{"a":', "}}" }} }} do
            local value, cause = safe.decode(pair[1]:rep(depth) .. 1 .. pair[2]:rep(depth))
            show(cause, value and #cjson.encode(value), safe.encode {{ value }})
        end
    end
    local cycle = {{}} cycle[1] = cycle show(safe.encode(cycle))""")


def test_a_raised_depth_overflows_no_stack(twins):
    answer = twins.ours(f"""{NEW} safe.encode_max_depth(1e6) safe.decode_max_depth(1e6)
    show(safe.encode(safe.decode(('{{"a":'):rep(1e5) .. 1 .. ("}}"):rep(1e5))))""")
    assert answer.body == b'nil "Cannot serialise, excessive nesting (2001)"\n'


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "cjson.encode_sparse_array(true, 1, 2)",
        "cjson.encode_sparse_array(false, 0)",
        "cjson.encode_invalid_numbers(true)",
        "cjson.encode_invalid_numbers 'null'",
        "cjson.encode_number_precision(3)",
        "cjson.encode_max_depth(1)",
    ],
)
def test_encoding(twins, setting):
    values = """{}, {{}}, { 1, nil, 3 }, { [10] = 1 }, { [11] = 1 }, { [0] = 1 }, { [1.5] = 1 },
    { [true] = 1 }, { a = print }, { a = { b = false } }, 1 / 3, -0.0, 1e15, 2 ^ 53, 1e-7,
    123456.5, 0 / 0, 1 / 0, -1 / 0, ngx.null, true, coroutine.create(show), newproxy(),
    setmetatable({}, { __index = { 1 } })"""
    encoding = f"for _, value in ipairs {{ {values} }} do attempt(cjson.encode, value) end"
    twins.agree(f"{NEW} {ATTEMPT} {setting} {encoding}")


def test_encoding_every_byte(twins):
    twins.agree(NEW + for_each(EVERY_BYTE, "show(cjson.encode { [text] = text })"))


@pytest.mark.parametrize("name", ["decode", "encode"])
def test_odd_arguments(twins, name):
    twins.agree(NEW + for_odd_values(f"attempt(cjson.{name}, value) attempt(safe.{name}, value)"))
    twins.agree(f"{NEW} {ATTEMPT} attempt(safe.{name}) attempt(cjson.{name}, '1', 2)")


@pytest.mark.parametrize("name", SETTINGS)
def test_settings(twins, name):
    # OpenResty's fork allows 16 digits, and says so.
    same_range = """local real_show = show
    local function show(a, b, ...)
        real_show(a, type(b) == "string" and b:gsub("16", "14") or b, ...)
    end"""
    calls = f"local f = cjson.{name} attempt(f, value) attempt(f, 'off') attempt(f, 1, 2, 3, 4)"
    twins.agree(
        f"{NEW} {same_range} show(cjson.{name}()) {for_odd_values(calls)} show(safe.{name}())"
    )


def test_null_is_that_of_ngx(twins):
    assert twins.agree(f"{NEW} show(cjson.null == ngx.null, safe.decode 'null')") == b"true null\n"


def test_what_the_fork_of_openresty_adds(twins):
    answer = twins.ours(f"""{NEW}
    ngx.say(cjson.encode {{
        cjson.empty_array, setmetatable({{}}, cjson.empty_array_mt),
        setmetatable({{ a = 1 }}, cjson.empty_array_mt),
        setmetatable({{ 1, a = 1 }}, safe.array_mt),
    }})
    cjson.decode_array_with_array_mt(true)
    ngx.say(cjson.encode(cjson.decode "[[],{{}}]"))
    cjson.encode_empty_table_as_object(false)
    cjson.encode_escape_forward_slash(false)
    cjson.encode_number_precision(16)
    ngx.say(cjson.encode {{ {{}}, "/", 2 ^ 53 }})""")
    assert answer.body.split() == [b'[[],[],{"a":1},[1]]', b"[[],{}]", b'[[],"/",9007199254740992]']
