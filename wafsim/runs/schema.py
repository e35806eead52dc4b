"""The run file's tables. `docs/runs.md` describes them.

A released version never changes. A new one needs an entry in `MIGRATIONS`; the tests open a
stored file of every version.
"""

APPLICATION_ID = 0x57414653  # "WAFS"
FORMAT_VERSION = 7

_ERRORS = "TABLE errors (rule TEXT PRIMARY KEY, ns INTEGER NOT NULL)"
_PRODUCTION = """TABLE production (
    request INTEGER PRIMARY KEY, blocked INTEGER NOT NULL, complete INTEGER NOT NULL, engine TEXT,
    rule_set TEXT
)"""
_ALERTS = """TABLE alerts (
    request INTEGER NOT NULL, rule TEXT NOT NULL, message BLOB, variable BLOB, data BLOB,
    evidence TEXT NOT NULL
)"""
_ANSWERS = "TABLE answers (request INTEGER PRIMARY KEY, status INTEGER NOT NULL)"
_WARNINGS = "TABLE warnings (request INTEGER NOT NULL, text NOT NULL)"
_FIGURES = "TABLE figures (name TEXT PRIMARY KEY, value INTEGER NOT NULL)"
_WIRE = """TABLE wire (
    request INTEGER PRIMARY KEY, received_bytes INTEGER NOT NULL, sent_bytes INTEGER,
    fingerprint INTEGER
)"""
_SAMPLE = "TABLE sample (request INTEGER PRIMARY KEY)"
_STRATA = "TABLE strata (request INTEGER PRIMARY KEY, stratum INTEGER NOT NULL)"
# What makes a file of each version read like one of the next. The file itself stays as it is.
MIGRATIONS = {
    1: f"CREATE TEMP {_ERRORS}",
    2: f"CREATE TEMP {_PRODUCTION}; CREATE TEMP {_ALERTS}",
    3: f"CREATE TEMP {_ANSWERS}; CREATE TEMP {_WARNINGS}; CREATE TEMP {_FIGURES}",
    4: f"CREATE TEMP {_WIRE}",
    5: f"CREATE TEMP {_SAMPLE}",
    6: f"CREATE TEMP {_STRATA}",
}

CREATE = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);

CREATE TABLE rules (
    id TEXT PRIMARY KEY, file TEXT, line INTEGER, phase INTEGER, message TEXT, tags TEXT,
    logs INTEGER, blocks INTEGER, sums_score INTEGER, parts TEXT, source TEXT, not_evaluated TEXT,
    matches INTEGER, evaluations INTEGER
);
CREATE TABLE rule_files (name TEXT PRIMARY KEY, content BLOB NOT NULL);

CREATE TABLE work (
    rule TEXT, step TEXT NOT NULL, name, calls INTEGER, size INTEGER, ns INTEGER NOT NULL
);
CREATE {_ERRORS};
CREATE {_FIGURES};

CREATE TABLE files (number INTEGER PRIMARY KEY, path TEXT NOT NULL);
CREATE TABLE requests (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, file INTEGER, position INTEGER, time REAL,
    client TEXT, method BLOB, host BLOB, uri BLOB, request_bytes INTEGER, response_bytes INTEGER,
    response_status INTEGER, label TEXT, status TEXT NOT NULL, blocked INTEGER NOT NULL,
    blocking_rule TEXT, inbound_score INTEGER, outbound_score INTEGER, cost_ns INTEGER,
    weight REAL NOT NULL
);
CREATE {_WIRE};
CREATE TABLE matches (
    request INTEGER NOT NULL, rule TEXT NOT NULL, logs INTEGER NOT NULL, score INTEGER,
    evidence TEXT NOT NULL
);
CREATE TABLE hits (
    request INTEGER NOT NULL, rule TEXT NOT NULL, variable BLOB, value BLOB, span_start INTEGER,
    span_end INTEGER
);
CREATE TABLE limits (request INTEGER NOT NULL, kind TEXT NOT NULL, rule TEXT, variable BLOB);
CREATE TABLE failures (request INTEGER PRIMARY KEY, cause TEXT NOT NULL, rule TEXT);
CREATE TABLE expectations (
    request INTEGER PRIMARY KEY, passed INTEGER NOT NULL, missing TEXT, unexpected TEXT
);
CREATE {_ANSWERS};
CREATE {_WARNINGS};
CREATE {_PRODUCTION};
CREATE {_ALERTS};
CREATE TABLE cost_vectors (request INTEGER PRIMARY KEY, sampled INTEGER NOT NULL, json TEXT);
CREATE TABLE exchanges (request INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE {_SAMPLE};
CREATE {_STRATA};
"""

# Made once the rows are in, which is faster than keeping them up to date.
REQUEST_INDEXES = """
CREATE INDEX requests_by_cost ON requests (cost_ns);
CREATE INDEX requests_by_id ON requests (id);
"""
INDEXES = """
CREATE INDEX matches_by_request ON matches (request);
CREATE INDEX matches_by_rule ON matches (rule);
CREATE INDEX hits_by_request ON hits (request, rule);
CREATE INDEX alerts_by_request ON alerts (request);
"""


def stored(text: str | None) -> str | bytes | None:
    """SQLite takes only valid text, so text with lone surrogates is stored as a blob."""
    if text is None or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")
    return text


def restored(value: str | bytes) -> str:
    return value.decode("utf-8", "surrogatepass") if isinstance(value, bytes) else value
