"""The limits on HTTP/1 in captures. docs/captures.md says what happens at each."""

MAX_CONTENT_CODINGS = 4
MAX_REMEMBERED_HEADERS = 512
