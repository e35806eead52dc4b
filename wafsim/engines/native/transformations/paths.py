"""Path normalization as ModSecurity does it: any segment that ends in two dots steps back."""

import re

_SEGMENT = re.compile(rb"([^/]*)(/+|\Z)")
_WINDOWS_SEGMENT = re.compile(rb"([^/\\]*)([/\\]+|\Z)")


def normalize_path(value: bytes) -> bytes:
    if b"//" not in value and b"./" not in value and not value.endswith(b"."):
        return value
    return _normalized(value, _SEGMENT, (b"/",))


def normalize_windows_path(value: bytes) -> bytes:
    if b"\\" not in value:
        return normalize_path(value)
    return _normalized(value, _WINDOWS_SEGMENT, (b"/", b"\\"))


def _normalized(value: bytes, segments: re.Pattern[bytes], separators: tuple[bytes, ...]) -> bytes:
    relative = not value.startswith(separators)
    path = bytearray()
    above_start = False
    for segment, separator in segments.findall(value):
        path += segment
        length = len(path)
        if segment and path.endswith(b".."):
            if relative and (above_start or length <= 3):
                above_start = True
            else:
                parent = max(0, path.rfind(b"/", 0, length - 3))
                above_start |= parent == 0
                keeps_root = not (parent or relative or separator)
                del path[parent + keeps_root :]
        elif segment == b"." and (length == 1 or path.endswith(b"/.")):
            del path[-2 if separator else -1 :]
        elif segment and not segment.endswith(b".") and length > 1:
            above_start = False
        if separator and (path or not relative):
            # ModSecurity turns only the first backslashes of a run, and then keeps the last.
            turned = 2 if len(path) == length else 1
            path += separator[-1:] if len(separator) > turned else b"/"
    return bytes(path if value.endswith(separators) else path.removesuffix(b"/"))
