"""Path normalization as ModSecurity does it: any segment that ends in two dots steps back."""

import re

_SLASHES = re.compile(rb"/+")


def normalize_path(value: bytes) -> bytes:
    if b"//" not in value and b"./" not in value and not value.endswith(b"."):
        return value
    relative = not value.startswith(b"/")
    segments = _SLASHES.split(value)
    path = bytearray()
    above_start = False
    for number, segment in enumerate(segments, 1):
        last = number == len(segments)
        path += segment
        if path.endswith(b"..") and segment:
            if relative and (above_start or len(path) <= 3):
                above_start = True
            else:
                parent = max(0, path.rfind(b"/", 0, len(path) - 3))
                above_start |= parent == 0
                del path[parent:]
        elif segment == b".":
            del path[-1 if last else -2 :]
        elif segment and not segment.endswith(b".") and len(path) > 1:
            above_start = False
        if not last and (path or not relative):
            path += b"/"
    return bytes(path if value.endswith(b"/") else path.removesuffix(b"/"))
