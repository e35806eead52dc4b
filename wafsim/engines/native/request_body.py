"""The variables of phase 2: applies the body limits and runs the chosen parser."""

from wafsim.engines.native.arguments import add_arguments, add_urlencoded
from wafsim.engines.native.bodies import json
from wafsim.engines.native.bodies.multipart import Multipart, Part, parse_multipart
from wafsim.engines.native.bodies.xml import parse_xml
from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.vocabulary import MULTIPART_FLAGS

_NOT_STRICT = {"CRLF_LINE", "CRLF_LF_LINES"}
_APACHE_UPLOAD_FILE_LIMIT = 100
_TOO_BIG = b"Request body excluding files is bigger than the maximum expected."


def load_request_body(transaction: Transaction) -> None:
    dialect, scalars = transaction.dialect, transaction.scalars
    if not (transaction.settings.request_body_access or dialect.body_access_gates_phases):
        return
    scalars["INBOUND_DATA_ERROR"] = b"0"
    body = _within_limit(transaction)
    if transaction.interrupted:
        return
    processor = transaction.document_parser or scalars.get("REQBODY_PROCESSOR")
    if body or not dialect.apache_body_parsers:
        _parse(transaction, processor, body)
    if not transaction.settings.request_body_access:
        # libmodsecurity has parsed the body by now, but shows no more of it.
        return
    raw = processor == b"URLENCODED" or (transaction.forces_body_variable and not processor)
    was_announced = transaction.fields("REQUEST_HEADERS").get(b"content-length")
    if (raw or dialect.body_variable_for_any_type) and (body or was_announced):
        scalars["REQUEST_BODY"] = body
    if body:
        scalars["REQUEST_BODY_LENGTH"] = b"%d" % len(body)
        if transaction.settings.streams_request:
            scalars["STREAM_INPUT_BODY"] = body
    start = len(b"REQUEST_HEADERS:")
    headers = transaction.fields("REQUEST_HEADERS").walk()
    head = b"".join(b"%s: %s\n" % (name[start:], value) for name, value in headers)
    line = scalars["REQUEST_LINE"] + b"\n\n" if dialect.apache_request else b""
    scalars["FULL_REQUEST"] = line + head + (b"\n" if line else b"\n\n") + body
    scalars["FULL_REQUEST_LENGTH"] = b"%d" % len(scalars["FULL_REQUEST"])


def _within_limit(transaction: Transaction) -> bytes:
    settings, body = transaction.settings, transaction.exchange.body
    if not settings.request_body_limit or len(body) <= settings.request_body_limit:
        return body
    _exceed(transaction, "SecRequestBodyLimit", rejects=True)
    partial = settings.request_limit_action == "ProcessPartial"
    keeps_start = partial or transaction.dialect.apache_body_parsers
    return body[: settings.request_body_limit] if keeps_start else b""


def _exceed(transaction: Transaction, limit: str, rejects: bool) -> None:
    transaction.scalars["INBOUND_DATA_ERROR"] = b"1"
    transaction.hit_limit(limit)
    settings = transaction.settings
    if rejects and settings.request_limit_action == "Reject" and settings.rule_engine == "On":
        transaction.block(None)


def _is_too_big(transaction: Transaction, size: int) -> bool:
    limit = transaction.settings.request_body_no_files_limit
    if limit is None or size <= limit:
        return False
    is_apache = transaction.dialect.apache_body_parsers
    _exceed(transaction, "SecRequestBodyNoFilesLimit", rejects=is_apache)
    if not is_apache:
        transaction.scalars |= {"REQBODY_ERROR": b"1", "REQBODY_ERROR_MSG": _TOO_BIG}
    return True


def _parse(transaction: Transaction, processor: bytes | None, body: bytes) -> None:
    if processor == b"MULTIPART":
        error = _load_multipart(transaction, body)
    elif processor and _is_too_big(transaction, len(body)):
        return
    elif processor == b"URLENCODED":
        complete = add_urlencoded(transaction, body, "ARGS_POST")
        if complete or not transaction.dialect.apache_body_parsers:
            # libmodsecurity leaves the error variables empty for a form.
            return
        error = "SecArgumentsLimit exceeded"
    elif processor == b"JSON":
        error = _load_json(transaction, body)
    elif processor == b"XML":
        error = _load_xml(transaction, body)
    else:
        error = None
    for variable in ("REQBODY_ERROR", "REQBODY_PROCESSOR_ERROR"):
        if error:
            transaction.scalars |= {variable: b"1", variable + "_MSG": error.encode()}
        elif "REQBODY_ERROR_MSG" not in transaction.scalars:
            transaction.scalars.setdefault(variable, b"0")


def _load_json(transaction: Transaction, body: bytes) -> str | None:
    namer = json.RepeatedNames() if transaction.dialect.apache_body_parsers else json.IndexedNames()
    arguments = json.parse_json(body, namer, transaction.settings.json_depth_limit)
    try:
        if body and not add_arguments(transaction, arguments, None):
            return "JSON parsing error: too many arguments"
    except json.JsonError as error:
        if isinstance(error, json.JsonDepthError):
            transaction.hit_limit("SecRequestBodyJsonDepthLimit")
        return f"JSON parsing error: {error}"
    return None


def _load_xml(transaction: Transaction, body: bytes) -> str | None:
    parsed = parse_xml(body)
    transaction.xml, transaction.xml_is_well_formed = parsed.document, parsed.error is None
    if parsed.exceeded_limit:
        transaction.hit_limit("XML entity expansion, depth or size")
    return parsed.error and "XML parsing error: XML: Failed parsing document."


def _load_multipart(transaction: Transaction, body: bytes) -> str | None:
    is_apache = transaction.dialect.apache_body_parsers
    content_type = transaction.fields("REQUEST_HEADERS").get(b"content-type")
    form = parse_multipart(content_type[0][1] if content_type else b"", body, is_apache)
    for kind, value in form.parameters:
        if kind in (b"name", b"filename"):
            transaction.fields(f"MULTIPART_{kind.decode().upper()}").add(value, value)
    for name, line in form.header_lines:
        transaction.fields("MULTIPART_PART_HEADERS").add(name, line)
    files = [part for part in form.parts if part.filename is not None]
    if _has_too_many(transaction, files):
        form.flags.add("FILE_LIMIT_EXCEEDED")
    _set_multipart_flags(transaction, form)
    if form.is_complete or is_apache:
        _add_files(transaction, files)
    if form.is_complete:
        _add_form_fields(transaction, [part for part in form.parts if part.filename is None])
    if form.error:
        return f"Multipart parsing error: Multipart: {form.error}"
    _is_too_big(transaction, form.size_without_files)
    return None


def _has_too_many(transaction: Transaction, files: list[Part]) -> bool:
    limit = transaction.settings.upload_file_limit
    if limit is None and transaction.dialect.apache_body_parsers:
        limit = _APACHE_UPLOAD_FILE_LIMIT
    return bool(transaction.settings.keeps_uploads and limit and len(files) > limit)


def _set_multipart_flags(transaction: Transaction, form: Multipart) -> None:
    flags = set(form.flags)
    if {"CRLF_LINE", "LF_LINE"} <= flags:
        flags.add("CRLF_LF_LINES")
    if form.fatal or flags - _NOT_STRICT:
        flags.add("STRICT_ERROR")
    for variable in MULTIPART_FLAGS:
        transaction.scalars[variable] = b"%d" % (variable.removeprefix("MULTIPART_") in flags)
    transaction.scalars["MULTIPART_UNMATCHED_BOUNDARY"] = b"%d" % form.unmatched_boundary
    if not transaction.dialect.apache_body_parsers:
        del transaction.scalars["MULTIPART_FILE_LIMIT_EXCEEDED"]


def _add_files(transaction: Transaction, files: list[Part]) -> None:
    keeps_uploads, total = transaction.settings.keeps_uploads, 0
    for number, part in enumerate(files):
        content = b"".join(part.pieces)
        total += len(content)
        transaction.add_named("FILES", [(part.name, part.filename or b"")])
        transaction.fields("FILES_SIZES").add(part.name, b"%d" % len(content))
        transaction.scalars["FILES_COMBINED_SIZE"] = b"%d" % total
        if keeps_uploads:
            transaction.fields("FILES_TMPNAMES").add(part.name, b"upload-%d" % number)
        if keeps_uploads or transaction.dialect.unset_variables_are_empty:
            transaction.fields("FILES_TMP_CONTENT").add(
                part.name, content if keeps_uploads else b""
            )


def _add_form_fields(transaction: Transaction, parts: list[Part]) -> None:
    fields = [(part.name, b"".join(part.pieces)) for part in parts]
    if transaction.dialect.apache_body_parsers:
        add_arguments(transaction, fields, "ARGS_POST")
        return
    # libmodsecurity counts these toward neither SecArgumentsLimit nor ARGS_COMBINED_SIZE.
    transaction.add_named("ARGS", fields)
    transaction.add_named("ARGS_POST", fields)
