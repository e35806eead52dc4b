"""The names that SecLang knows, in their canonical spelling."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from wafsim.model.errors import WafsimError


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Vocabulary:
    """Names of one kind, found in any letter case."""

    def __init__(
        self, kind: str, names: Iterable[str], aliases: Mapping[str, str] | None = None
    ) -> None:
        self.kind = kind
        self.names = frozenset(names)
        self._spellings = {name.lower(): name for name in self.names}
        self._spellings |= {alias.lower(): name for alias, name in (aliases or {}).items()}

    def find(self, name: str) -> str | None:
        return self._spellings.get(name.lower())

    def canonical(self, name: str) -> str:
        if found := self.find(name):
            return found
        name = name[:60]
        close = get_close_matches(name.lower(), self._spellings, n=1, cutoff=0.75)
        hint = f" (did you mean {self._spellings[close[0]]}?)" if close else ""
        raise WafsimError(f"unknown {self.kind} '{name}'{hint}")


PERSISTENT_COLLECTIONS = _names("GLOBAL IP RESOURCE SESSION USER")
COLLECTIONS = PERSISTENT_COLLECTIONS | _names("""
    ARGS ARGS_GET ARGS_GET_NAMES ARGS_NAMES ARGS_POST ARGS_POST_NAMES ENV FILES FILES_NAMES
    FILES_SIZES FILES_TMPNAMES FILES_TMP_CONTENT GEO MATCHED_VARS MATCHED_VARS_NAMES
    MULTIPART_FILENAME MULTIPART_NAME MULTIPART_PART_HEADERS PERF_RULES REQUEST_COOKIES
    REQUEST_COOKIES_NAMES REQUEST_HEADERS REQUEST_HEADERS_NAMES RESPONSE_HEADERS
    RESPONSE_HEADERS_NAMES RULE TX XML
""")
MULTIPART_FLAGS = _names("""
    MULTIPART_BOUNDARY_QUOTED MULTIPART_BOUNDARY_WHITESPACE MULTIPART_CRLF_LF_LINES
    MULTIPART_CRLF_LINE MULTIPART_DATA_AFTER MULTIPART_DATA_BEFORE MULTIPART_FILE_LIMIT_EXCEEDED
    MULTIPART_HEADER_FOLDING MULTIPART_INVALID_HEADER_FOLDING MULTIPART_INVALID_PART
    MULTIPART_INVALID_QUOTING MULTIPART_LF_LINE MULTIPART_MISSING_SEMICOLON MULTIPART_STRICT_ERROR
    MULTIPART_UNMATCHED_BOUNDARY
""")
# These describe the live server, which a recording does not hold.
SERVER_VARIABLES = _names("""
    PERF_ALL PERF_COMBINED PERF_GC PERF_LOGGING PERF_PHASE1 PERF_PHASE2 PERF_PHASE3 PERF_PHASE4
    PERF_PHASE5 PERF_RULES PERF_SREAD PERF_SWRITE SCRIPT_BASENAME SCRIPT_FILENAME SCRIPT_GID
    SCRIPT_GROUPNAME SCRIPT_MODE SCRIPT_UID SCRIPT_USERNAME SDBM_DELETE_ERROR WEBSERVER_ERROR_LOG
""")
V2_ONLY_VARIABLES = SERVER_VARIABLES | _names(
    "MULTIPART_CRLF_LINE STREAM_INPUT_BODY STREAM_OUTPUT_BODY USERAGENT_IP"
)
VARIABLES = Vocabulary(
    "variable",
    COLLECTIONS
    | MULTIPART_FLAGS
    | V2_ONLY_VARIABLES
    | _names("""
        ARGS_COMBINED_SIZE AUTH_TYPE DURATION FILES_COMBINED_SIZE FULL_REQUEST FULL_REQUEST_LENGTH
        HIGHEST_SEVERITY INBOUND_DATA_ERROR MATCHED_VAR MATCHED_VAR_NAME MODSEC_BUILD
        MSC_PCRE_ERROR MSC_PCRE_LIMITS_EXCEEDED OUTBOUND_DATA_ERROR PATH_INFO QUERY_STRING
        REMOTE_ADDR REMOTE_HOST REMOTE_PORT REMOTE_USER REQBODY_ERROR REQBODY_ERROR_MSG
        REQBODY_PROCESSOR REQBODY_PROCESSOR_ERROR REQBODY_PROCESSOR_ERROR_MSG REQUEST_BASENAME
        REQUEST_BODY REQUEST_BODY_LENGTH REQUEST_FILENAME REQUEST_LINE REQUEST_METHOD
        REQUEST_PROTOCOL REQUEST_URI REQUEST_URI_RAW RESPONSE_BODY RESPONSE_CONTENT_LENGTH
        RESPONSE_CONTENT_TYPE RESPONSE_PROTOCOL RESPONSE_STATUS SERVER_ADDR SERVER_NAME SERVER_PORT
        SESSIONID STATUS STATUS_LINE TIME TIME_DAY TIME_EPOCH TIME_HOUR TIME_MIN TIME_MON TIME_SEC
        TIME_WDAY TIME_YEAR UNIQUE_ID URLENCODED_ERROR USERID WEBAPPID
    """),
    {"MULTIPART_SEMICOLON_MISSING": "MULTIPART_MISSING_SEMICOLON"},
)

OPERATORS = Vocabulary(
    "operator",
    _names("""
        beginsWith contains containsWord detectSQLi detectXSS endsWith eq fuzzyHash ge geoLookup
        gsbLookup gt inspectFile ipMatch ipMatchFromFile le lt noMatch pm pmFromFile rbl rsub rx
        rxGlobal streq strmatch unconditionalMatch validateByteRange validateDTD validateHash
        validateSchema validateUrlEncoding validateUtf8Encoding verifyCC verifyCPF verifySSN
        verifySVNR within
    """),
    {"pmf": "pmFromFile", "ipMatchF": "ipMatchFromFile"},
)
XML_VALIDATORS = ("validateDTD", "validateSchema")

TRANSFORMATIONS = Vocabulary(
    "transformation",
    _names("""
        base64Decode base64DecodeExt base64Encode cmdLine compressWhitespace cssDecode
        escapeSeqDecode hexDecode hexEncode htmlEntityDecode jsDecode length lowercase md5 none
        normalizePath normalizePathWin parityEven7bit parityOdd7bit parityZero7bit phpArgsNames
        removeComments removeCommentsChar removeNulls removeWhitespace replaceComments replaceNulls
        sha1 sqlHexDecode trim trimLeft trimRight uppercase urlDecode urlDecodeUni urlEncode
        utf8toUnicode
    """),
    {
        "normalisePath": "normalizePath",
        "normalisePathWin": "normalizePathWin",
        "cmd_line": "cmdLine",
    },
)

BLOCKING_ACTIONS = _names("deny drop redirect")
DISRUPTIVE_ACTIONS = BLOCKING_ACTIONS | _names("allow block pass proxy")
FLAG_ACTIONS = _names("""
    auditlog block capture chain deny drop log multiMatch noauditlog nolog pass sanitiseMatched
""")
OPTIONAL_VALUE_ACTIONS = _names("allow sanitiseMatchedBytes")
_SANITISE = _names("""
    sanitiseArg sanitiseMatched sanitiseMatchedBytes sanitiseRequestHeader sanitiseResponseHeader
""")
V2_ONLY_ACTIONS = _SANITISE | _names("append deprecatevar marker pause prepend proxy")
ACTIONS = Vocabulary(
    "action",
    DISRUPTIVE_ACTIONS
    | FLAG_ACTIONS
    | V2_ONLY_ACTIONS
    | _names("""
        accuracy ctl exec expirevar id initcol logdata maturity msg phase rev setenv setrsc setsid
        setuid setvar severity skip skipAfter status t tag ver xmlns
    """),
    {name.replace("sanitise", "sanitize"): name for name in _SANITISE},
)

V2_ONLY_CONTROLS = _names("""
    debugLogLevel hashEnforcement hashEngine requestBodyLimit responseBodyAccess responseBodyLimit
    ruleRemoveByMsg ruleRemoveTargetByMsg
""")
CONTROLS = Vocabulary(
    "ctl option",
    V2_ONLY_CONTROLS
    | _names("""
        auditEngine auditLogParts forceRequestBodyVariable requestBodyAccess requestBodyProcessor
        ruleEngine ruleRemoveById ruleRemoveByTag ruleRemoveTargetById ruleRemoveTargetByTag
    """),
)

SEVERITIES = ("emergency", "alert", "critical", "error", "warning", "notice", "info", "debug")
PHASE_NAMES = {"request": 2, "response": 4, "logging": 5}

SETTING_DIRECTIVES = _names("""
    SecArgumentSeparator SecArgumentsLimit SecCollectionTimeout SecCookieFormat
    SecCookieV0Separator SecGeoLookupDb SecPcreMatchLimit SecPcreMatchLimitRecursion
    SecRequestBodyAccess SecRequestBodyJsonDepthLimit SecRequestBodyLimit SecRequestBodyLimitAction
    SecRequestBodyNoFilesLimit SecResponseBodyAccess SecResponseBodyLimit
    SecResponseBodyLimitAction SecResponseBodyMimeType SecResponseBodyMimeTypesClear SecRuleEngine
    SecStreamInBodyInspection SecStreamOutBodyInspection SecTmpSaveUploadedFiles SecUnicodeCodePage
    SecUnicodeMapFile SecUploadFileLimit SecUploadKeepFiles SecWebAppId
""")
REMOVE_DIRECTIVES = _names("SecRuleRemoveById SecRuleRemoveByMsg SecRuleRemoveByTag")
UPDATE_TARGET_DIRECTIVES = _names(
    "SecRuleUpdateTargetById SecRuleUpdateTargetByMsg SecRuleUpdateTargetByTag"
)
RULE_CHANGES = REMOVE_DIRECTIVES | UPDATE_TARGET_DIRECTIVES | {"SecRuleUpdateActionById"}
# These write files, open sockets or run programs.
OUTSIDE_WORLD_DIRECTIVES = _names("""
    SecAuditEngine SecAuditLog SecAuditLog2 SecAuditLogDirMode SecAuditLogFileMode
    SecAuditLogFormat SecAuditLogParts SecAuditLogPrefix SecAuditLogRelevantStatus
    SecAuditLogStorageDir SecAuditLogType SecChrootDir SecDataDir SecDebugLog SecDebugLogLevel
    SecGsbLookupDb SecGuardianLog SecHttpBlKey SecRemoteRules SecRemoteRulesFailAction
    SecStatusEngine SecTmpDir SecUploadDir SecUploadFileMode SecXmlExternalEntity
""")
# These tune the live server, or only label its logs.
SERVER_DIRECTIVES = _names("""
    SecCacheTransformations SecComponentSignature SecConnEngine SecConnReadStateLimit
    SecConnWriteStateLimit SecContentInjection SecDisableBackendCompression SecHashEngine
    SecHashKey SecHashMethodPm SecHashMethodRx SecHashParam SecInterceptOnError SecParseXmlIntoArgs
    SecReadStateLimit SecRequestBodyInMemoryLimit SecRequestEncoding SecRuleInheritance
    SecRulePerfTime SecSensorId SecServerSignature SecWriteStateLimit
""")
# What commonly stands beside the rules in an Apache file.
APACHE_DIRECTIVES = _names("""
    AccessFileName AddDefaultCharset AddHandler AddType Alias BrowserMatch CustomLog
    DefaultRuntimeDir DirectoryIndex DocumentRoot EnableSendfile FileETag Protocols Redirect
    ErrorDocument ErrorLog ErrorLogFormat Group Header HostnameLookups KeepAlive KeepAliveTimeout
    LimitRequestBody Listen LoadFile LoadModule LogFormat LogLevel MaxKeepAliveRequests Mutex
    Options PidFile ProxyPass ProxyPassReverse ProxyPreserveHost RemoteIPHeader RequestHeader
    RewriteCond RewriteEngine RewriteRule ServerAdmin ServerName ServerSignature ServerTokens
    SetEnv SetEnvIf Timeout TraceEnable TypesConfig User
""")
DIRECTIVES = Vocabulary(
    "directive",
    SETTING_DIRECTIVES
    | REMOVE_DIRECTIVES
    | UPDATE_TARGET_DIRECTIVES
    | OUTSIDE_WORLD_DIRECTIVES
    | SERVER_DIRECTIVES
    | APACHE_DIRECTIVES
    | _names("""
        Define Include IncludeOptional SecAction SecDefaultAction SecMarker SecRule SecRuleScript
        SecRuleUpdateActionById ServerRoot
    """),
)
