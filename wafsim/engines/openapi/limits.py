"""The limits on documents and traffic. `docs/openapi.md` lists them."""

MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_DOCUMENT_DEPTH = 128
MAX_ALIASED_VALUES = 1_000_000
MAX_BASE_PATHS = 256
MAX_SERVER_URLS = 10_000
MAX_PATH_SEGMENTS = 128

# jsonschema-rs compares values only to a depth of 255.
MAX_JSON_DEPTH = 200
MAX_BRACKET_DEPTH = 32
MAX_INFLATED_BYTES = 64 * 2**20
MAX_BACKTRACKS = 1_000_000
