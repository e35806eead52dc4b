"""Names of traffic that are fsspec URLs. Links chain, as in `zip://*.log::s3://bucket/logs.zip`."""

import re

from wafsim.model.display import MASK

_URL = re.compile(r"(?:[a-z]+::)*[A-Za-z][A-Za-z0-9+.-]+://")
_LOCAL = re.compile(r"(?:file|local)://(?:localhost(?=/))?")
# People paste passwords unescaped, so after `user:` all up to the last @ may be one.
_USER = re.compile(r"(?<=://)(?:[^/]*:.*|[^/]*)@", re.DOTALL)
# Elsewhere a question mark without a parameter is a wildcard.
_QUERY = re.compile(r"(?i:(https?://[^?]*)\?|\?(?=[^/]*=)).*", re.DOTALL)
_LINK_END = re.compile(r"::(?![^\[\]]*\])")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def masked_url(name: str) -> str:
    """Without user, password and query. A name that is no URL stays as it is."""
    if not is_url(name):
        return name
    links = (_USER.sub(f"{MASK}@", link) for link in re.split(r"::(?=[a-z]\w+://)", name))
    return "::".join(_QUERY.sub(rf"\1?{MASK}", link) for link in links)


def local_path(name: str) -> str | None:
    """The path that a name or a `file://` URL stands for. None for any other URL."""
    if scheme := _LOCAL.match(name):
        return name[scheme.end() :]
    return None if is_url(name) else name


def file_behind(name: str) -> str | None:
    """The local file that is read for a name: itself, or the archive at the end of its chain."""
    return local_path(_LINK_END.split(name)[-1] if is_url(name) else name)
