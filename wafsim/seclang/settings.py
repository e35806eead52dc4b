"""The engine settings that a rule set's directives add up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import choose, whole_number
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.parser import located
from wafsim.seclang.syntax import Directive, Statement
from wafsim.seclang.vocabulary import SETTING_DIRECTIVES

_SWITCHES = {
    "SecRequestBodyAccess": "request_body_access",
    "SecResponseBodyAccess": "response_body_access",
    "SecStreamInBodyInspection": "streams_request",
    "SecStreamOutBodyInspection": "streams_response",
}
_NUMBERS = {
    "SecArgumentsLimit": "arguments_limit",
    "SecCollectionTimeout": "collection_timeout",
    "SecCookieFormat": "cookie_format",
    "SecPcreMatchLimit": "match_limit",
    "SecPcreMatchLimitRecursion": "match_depth_limit",
    "SecRequestBodyJsonDepthLimit": "json_depth_limit",
    "SecRequestBodyLimit": "request_body_limit",
    "SecRequestBodyNoFilesLimit": "request_body_no_files_limit",
    "SecResponseBodyLimit": "response_body_limit",
    "SecUnicodeCodePage": "unicode_code_page",
    "SecUploadFileLimit": "upload_file_limit",
}
_LIMIT_ACTIONS = {
    "SecRequestBodyLimitAction": "request_limit_action",
    "SecResponseBodyLimitAction": "response_limit_action",
}
_CHARACTERS = {
    "SecArgumentSeparator": "argument_separator",
    "SecCookieV0Separator": "cookie_separator",
}
_TEXTS = {"SecGeoLookupDb": "geo_database", "SecWebAppId": "web_app_id"}


@dataclass(slots=True)
class Settings:
    """A limit of None is no limit, and `response_mime_types` of None is every type."""

    request_body_access: bool
    request_body_limit: int | None
    request_body_no_files_limit: int | None
    request_limit_action: str | None
    arguments_limit: int | None
    response_body_limit: int | None
    response_limit_action: str | None
    response_mime_types: tuple[str, ...] | None
    rule_engine: str = "DetectionOnly"
    response_body_access: bool = False
    streams_request: bool = False
    streams_response: bool = False
    argument_separator: str = "&"
    cookie_separator: str = ";"
    cookie_format: int = 0
    json_depth_limit: int = 10_000
    upload_file_limit: int | None = None
    keeps_uploads: bool = False
    match_limit: int | None = None
    match_depth_limit: int | None = None
    collection_timeout: int = 3600
    web_app_id: str = ""
    geo_database: str | None = None
    unicode_map: str | None = None
    unicode_code_page: int = 0

    @classmethod
    def from_statements(cls, statements: Iterable[Statement], dialect: Dialect) -> Self:
        limit_action = "Reject" if dialect.rejects_over_limit else None
        settings = cls(
            request_body_access=dialect.request_body_access,
            request_body_limit=dialect.request_body_limit,
            request_body_no_files_limit=dialect.request_body_no_files_limit,
            request_limit_action=limit_action,
            arguments_limit=dialect.arguments_limit,
            response_body_limit=dialect.response_body_limit,
            response_limit_action=limit_action,
            response_mime_types=None,
        )
        for statement in statements:
            if isinstance(statement, Directive) and statement.name in SETTING_DIRECTIVES:
                with located(statement.position):
                    settings._apply(statement.name, statement.arguments)
        if settings.response_mime_types is None:
            settings.response_mime_types = dialect.response_mime_types
        return settings

    def _apply(self, name: str, arguments: tuple[str, ...]) -> None:
        if name == "SecResponseBodyMimeTypesClear":
            self.response_mime_types = ()
        elif name == "SecResponseBodyMimeType":
            types = " ".join(arguments).split()
            self.response_mime_types = (*(self.response_mime_types or ()), *types)
        elif name == "SecUnicodeMapFile" and len(arguments) in (1, 2):
            self.unicode_map = arguments[0]
            if arguments[1:]:
                self.unicode_code_page = whole_number(arguments[1], "the code page")
        elif len(arguments) != 1:
            raise WafsimError(f"{name} takes one argument, but {len(arguments)} stand here")
        else:
            self._apply_value(name, arguments[0])

    def _apply_value(self, name: str, value: str) -> None:
        if name == "SecRuleEngine":
            self.rule_engine = choose(value, ("On", "Off", "DetectionOnly"), name)
        elif name in _SWITCHES:
            setattr(self, _SWITCHES[name], choose(value, ("On", "Off"), name) == "On")
        elif name in _NUMBERS:
            setattr(self, _NUMBERS[name], whole_number(value, name))
        elif name in _LIMIT_ACTIONS:
            setattr(self, _LIMIT_ACTIONS[name], choose(value, ("Reject", "ProcessPartial"), name))
        elif name in _TEXTS:
            setattr(self, _TEXTS[name], value)
        elif name in _CHARACTERS:
            if len(value) != 1:
                raise WafsimError(f"{name} takes one character, not '{value}'")
            setattr(self, _CHARACTERS[name], value)
        else:
            self.keeps_uploads |= choose(value, ("On", "Off", "RelevantOnly"), name) != "Off"
