"""Where openapi-core 0.23 differs on a generated case, and why. `docs/openapi.md` lists them.

Each entry says which cases it explains, from the case and openapi-core's errors.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.engines.openapi.agreement.writing import FORM, MULTIPART


class Difference(NamedTuple):
    reason: str
    explains: Callable


def _chain(error):
    while error is not None:
        yield error
        error = error.__cause__


def _says(error, *texts):
    return any(text in str(each) for each in _chain(error) for text in texts)


def _parameter(case, error):
    return case.parameters.get((getattr(error, "location", None), getattr(error, "name", None)), {})


def _in_body(case, error, *media_types):
    return "RequestBody" in type(error).__name__ and case.media_type in media_types


def _is_deep(case, error):
    if _parameter(case, error).get("style") == "deepObject":
        return True
    return _in_body(case, error, FORM, MULTIPART) and bool(case.media.get("encoding"))


def _is_exploded_object(parameter):
    is_form = parameter.get("style") == "form" and parameter.get("explode")
    return is_form and parameter["schema"].get("type") == "object"


def _has_object(values):
    return any(
        isinstance(v[0] if isinstance(v, list) else v, dict) for v in values["body",].values()
    )


def _only_null(error):
    """Whether each complaint, or one under each failing `anyOf`, is about a null."""

    def is_about_null(complaint):
        return complaint.instance is None or any(map(is_about_null, complaint.context))

    complaints = [c for each in _chain(error) for c in getattr(each, "schema_errors", ())]
    return bool(complaints) and all(map(is_about_null, complaints))


# openapi-core rejects a valid case. Each of its errors must be one of these.
FALSE_REJECTIONS = [
    Difference(
        "refuses a jsonSchemaDialect that it does not know",
        lambda case, error: _says(error, "Unknown JSON Schema dialect"),
    ),
    Difference("reads deepObject only as a flat object", _is_deep),
    Difference(
        "rejects a null that nullable allows, as beside anyOf",
        lambda case, error: _only_null(error),
    ),
    Difference(
        "holds XML to the schema without converting it",
        lambda case, error: _in_body(case, error, "application/xml"),
    ),
    Difference(
        "does not read JSON in a form field",
        lambda case, error: _in_body(case, error, FORM) and _has_object(case.values),
    ),
    Difference(
        "leaves the fields of multipart as text",
        lambda case, error: _in_body(case, error, MULTIPART) and _says(error, "is not of type"),
    ),
    Difference(
        "finds no path parameter in the label or matrix style",
        lambda case, error: _parameter(case, error).get("style") in ("label", "matrix"),
    ),
    Difference(
        "finds no exploded object in the form style",
        lambda case, error: _is_exploded_object(_parameter(case, error)),
    ),
    Difference(
        "splits spaceDelimited at %20 after decoding",
        lambda case, error: _parameter(case, error).get("style") == "spaceDelimited",
    ),
    Difference(
        "requires readOnly and writeOnly properties in both directions in 3.1",
        lambda case, error: (
            case.template == "/json/User" and _says(error, "is a required property")
        ),
    ),
]

# openapi-core accepts a faulty case.
FALSE_ACCEPTANCES = [
    Difference(
        "does not check the format uri without a further package",
        lambda case: case.fault == "format" and "not a uri" in str(case.values),
    ),
    Difference(
        "takes the default of a required parameter that is missing",
        lambda case: (
            case.fault == "missing"
            and "default" in case.parameters.get(case.subject, {}).get("schema", {})
        ),
    ),
    Difference(
        "drops form fields that the schema does not declare",
        lambda case: case.fault == "extra" and case.media_type in (FORM, MULTIPART),
    ),
]
