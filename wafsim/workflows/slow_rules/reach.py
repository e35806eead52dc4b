"""How long a value a link can be given, and which bytes it cannot hold."""

from collections.abc import Iterator
from typing import NamedTuple

from wafsim.model.variables import parts_of
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Target

_LINE = 8192, "a web server's usual limit for a line"
_NO_LIMIT = 2**20, "assumed, since the rules set no limit"
_SHORT = 64, "the form of this variable"
_UNKNOWN = "assumed, since other rules fill it"

_OF_FIXED_FORM = (
    *("DURATION", "GEO", "HIGHEST_SEVERITY", "MODSEC_BUILD", "MSC_", "PERF_", "REMOTE_ADDR"),
    *("REMOTE_PORT", "REQBODY_", "REQUEST_PROTOCOL", "RESPONSE_PROTOCOL", "RESPONSE_STATUS"),
    *("SERVER_ADDR", "SERVER_PORT", "STATUS", "TIME", "UNIQUE_ID", "USERAGENT_IP"),
)
_NUMBERS = ("_ERROR", "_LENGTH", "_SIZE", "_SIZES")
_OF_UPLOADS = ("FILES_TMP_CONTENT", "FULL_REQUEST", "STREAM_INPUT_BODY")
_OF_UPLOAD_HEADERS = ("FILES", "MULTIPART")
_NOT_DECODED = ("QUERY_STRING", "REQUEST_LINE", "REQUEST_METHOD", "REQUEST_URI_RAW")
_ENDS_A_LINE = b"\0\n\r"


class Reach(NamedTuple):
    """`basis` says where the `size_limit` comes from."""

    target: str
    size_limit: int
    basis: str
    forbidden: bytes = b""


def reach_of(rule: EffectiveRule, index: int, settings: Settings) -> Reach:
    """That of the link's target which allows most."""
    return max(
        _reaches(rule, index, settings),
        key=lambda each: (each.size_limit, -len(each.forbidden)),
        default=Reach("", *_SHORT),
    )


def _reaches(rule: EffectiveRule, index: int, settings: Settings) -> Iterator[Reach]:
    for target in rule.links[index].targets:
        if target.excludes:
            continue
        name = target.variable
        is_capture = name == "TX" and (target.key or "").isdecimal()
        if target.counts or name.startswith(_OF_FIXED_FORM) or name.endswith(_NUMBERS):
            yield Reach(name, *_SHORT)
        elif index and (is_capture or name.startswith("MATCHED_VAR")):
            yield reach_of(rule, index - 1, settings)._replace(target=name, forbidden=b"")
        else:
            yield _of_variable(target, rule.phase, settings)


def _of_variable(target: Target, phase: int, settings: Settings) -> Reach:
    name = target.variable
    parts = parts_of(name)
    sees_body = settings.request_body_access and phase > 1
    if "response.body" in parts:
        limit = settings.response_body_limit
        return Reach(name, *((limit, "SecResponseBodyLimit") if limit else _NO_LIMIT))
    if not parts:
        return Reach(name, _body_limit(name, settings)[0] if sees_body else _LINE[0], _UNKNOWN)
    if "body" in parts and (sees_body or "uri" not in parts):
        is_line = name.startswith(_OF_UPLOAD_HEADERS) and name not in _OF_UPLOADS
        limit_and_basis = _body_limit(name, settings)
        if "uri" not in parts or limit_and_basis[0] > _LINE[0]:
            return Reach(name, *limit_and_basis, _ENDS_A_LINE * is_line)
    if name in _NOT_DECODED:
        return Reach(name, *_LINE, _ENDS_A_LINE + b" " * (name != "REQUEST_LINE"))
    return Reach(name, *_LINE, b"" if "uri" in parts else _ENDS_A_LINE)


def _body_limit(variable: str, settings: Settings) -> tuple[int, str]:
    limits = [(settings.request_body_limit or 0, "SecRequestBodyLimit")]
    if variable not in _OF_UPLOADS:
        limits.append((settings.request_body_no_files_limit or 0, "SecRequestBodyNoFilesLimit"))
    return min((each for each in limits if each[0]), default=_NO_LIMIT)
