"""Transformations: pure functions from bytes to bytes, by name."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from functools import partial

from wafsim.engines.native.transformations import binary, escapes, paths, text
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.ruleset import RuleSet

Transformation = Callable[[bytes], bytes]

_COMMON: dict[str, Transformation] = {
    "base64Decode": binary.base64_decode_strict,
    "base64DecodeExt": binary.base64_decode_forgiving_v3,
    "base64Encode": base64.b64encode,
    "cmdLine": text.command_line,
    "compressWhitespace": text.compress_whitespace,
    "cssDecode": lambda value: text.before_nul(escapes.css_decode(value)),
    "escapeSeqDecode": escapes.c_escape_decode,
    "hexDecode": binary.hex_decode,
    "hexEncode": lambda value: value.hex().encode(),
    "htmlEntityDecode": escapes.html_entity_decode,
    "jsDecode": escapes.js_decode,
    "length": lambda value: b"%d" % len(value),
    "lowercase": bytes.lower,
    "md5": lambda value: hashlib.md5(value, usedforsecurity=False).digest(),
    "normalizePath": paths.normalize_path,
    "normalizePathWin": paths.normalize_windows_path,
    "parityEven7bit": lambda value: value.translate(binary.EVEN_PARITY),
    "parityOdd7bit": lambda value: value.translate(binary.ODD_PARITY),
    "parityZero7bit": lambda value: value.translate(binary.ZERO_PARITY),
    "phpArgsNames": text.php_argument_name,
    "removeComments": text.remove_comments,
    "removeCommentsChar": text.remove_comment_marks,
    "removeNulls": lambda value: value.replace(b"\0", b""),
    "removeWhitespace": lambda value: value.translate(None, text.WHITESPACE + b"\xa0\xc2"),
    "replaceComments": text.replace_comments,
    "replaceNulls": lambda value: value.replace(b"\0", b" "),
    "sha1": lambda value: hashlib.sha1(value, usedforsecurity=False).digest(),
    "sqlHexDecode": partial(binary.sql_hex_decode, drops_last_byte=True),
    "trim": bytes.strip,
    "trimLeft": bytes.lstrip,
    "trimRight": bytes.rstrip,
    "uppercase": bytes.upper,
    "urlDecode": escapes.url_decode,
    "urlDecodeUni": escapes.url_decode_unicode,
    "urlEncode": escapes.url_encode,
    "utf8toUnicode": escapes.utf8_to_unicode,
}
_APACHE: dict[str, Transformation] = {
    "base64Decode": binary.base64_decode_prefix,
    "base64DecodeExt": lambda value: binary.base64_decode_forgiving(text.before_nul(value)),
    "cmdLine": lambda value: text.command_line(text.before_nul(value)),
    "compressWhitespace": lambda value: text.compress_whitespace(value.replace(b"\xa0", b" ")),
    "cssDecode": escapes.css_decode,
    "removeWhitespace": lambda value: value.translate(None, text.WHITESPACE + b"\xa0"),
    "sqlHexDecode": partial(binary.sql_hex_decode, drops_last_byte=False),
}
# In either dialect, these leave a value as it is unless it holds one of the bytes.
_CAPITALS = bytes(range(ord("A"), ord("Z") + 1))
TRIGGERS: dict[str, bytes] = {
    "cmdLine": _CAPITALS + b"\"'\\^ ,;\t\r\n\0",
    "compressWhitespace": text.WHITESPACE + b"\xa0",
    "cssDecode": b"\\\0",
    "escapeSeqDecode": b"\\",
    "htmlEntityDecode": b"&",
    "jsDecode": b"\\",
    "lowercase": _CAPITALS,
    "normalizePath": b"/.",
    "normalizePathWin": b"/.\\",
    "removeComments": b"*<-#",
    "removeCommentsChar": b"*-#",
    "removeNulls": b"\0",
    "removeWhitespace": text.WHITESPACE + b"\xa0\xc2",
    "replaceComments": b"*",
    "replaceNulls": b"\0",
    "trim": text.WHITESPACE,
    "trimLeft": text.WHITESPACE,
    "trimRight": text.WHITESPACE,
    "urlDecode": b"%+",
    "urlDecodeUni": b"%+",
    "utf8toUnicode": b"\0" + bytes(range(0x80, 0x100)),
}


def transformation_table(
    dialect: Dialect, unicode_map: Mapping[int, int] | None = None
) -> dict[str, Transformation]:
    table = _COMMON | _APACHE if dialect.apache_transformations else dict(_COMMON)
    if unicode_map:
        table["urlDecodeUni"] = partial(escapes.url_decode_unicode, best_fit=unicode_map)
    return table


def transformations_of(ruleset: RuleSet) -> dict[str, Transformation]:
    file, page = ruleset.settings.unicode_map, ruleset.settings.unicode_code_page
    best_fit = escapes.read_unicode_map(ruleset.data[file], page) if file and page else None
    return transformation_table(ruleset.dialect, best_fit)
