"""The formats that jsonschema-rs lacks, or holds to more than applications do."""

import re

_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_LONGEST_HOSTNAME = 253
_DURATION = re.compile(
    "-?P(?=.)(?:{0}Y)?(?:{0}M)?(?:{0}W)?(?:{0}D)?(?:T(?=.)(?:{0}H)?(?:{0}M)?(?:{0}S)?)?".format(
        "[0-9]++(?:[.,][0-9]++)?"
    )
)


def _is_base64(text: str) -> bool:
    return len(text) % 4 == 0 and _BASE64.fullmatch(text) is not None


def _is_duration(text: str) -> bool:
    """ISO 8601, as Java and pydantic write it. RFC 3339 has neither `PT1.5S` nor `PT1H5S`."""
    return _DURATION.fullmatch(text) is not None


def _is_hostname(text: str) -> bool:
    """RFC 1123. The library also refuses `--` as a label's third and fourth characters."""
    return len(text) <= _LONGEST_HOSTNAME and all(map(_LABEL.fullmatch, text.split(".")))


OWN_FORMATS = {"byte": _is_base64, "duration": _is_duration, "hostname": _is_hostname}
