"""Plain loops over libmodsecurity and Coraza, on requests that are parsed and in memory.

Both get the rules as wafsim flattens them, so that nothing in them reaches the outside.
"""

import base64
import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from wafsim.engines.connection import Connection
from wafsim.engines.modsecurity.configuration import fit_for_library, load_into_library
from wafsim.engines.modsecurity.library import load_library
from wafsim.engines.modsecurity.session import Session
from wafsim.engines.modsecurity.witnesses import Witnesses
from wafsim.engines.protocol import Heartbeat
from wafsim.model.exchange import Exchange, Response
from wafsim.seclang.dialect import V3
from wafsim.seclang.printer import format_statements
from wafsim.seclang.ruleset import load_rules
from wafsim.seclang.syntax import to_bytes

CORAZA_SOURCE = Path(__file__).with_name("coraza")


def library_seconds(rules: str, exchanges: Sequence[Exchange]) -> float:
    """The time inside the library's calls, for all five phases. No rule of wafsim's is added."""
    library = load_library()
    ruleset = fit_for_library(load_rules([rules], V3))
    handle, folder = load_into_library(library, ruleset, Witnesses(()))
    with folder:
        session, heartbeat = Session(library, handle), Heartbeat()
        return sum(session.run(exchange, heartbeat).elapsed_ns for exchange in exchanges) / 1e9


class Coraza:
    """Built in `folder`. `absence` says why it cannot run, if so."""

    def __init__(self, rules: str, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        ruleset = load_rules([rules], V3)
        text = to_bytes(format_statements(ruleset.statements, V3))
        for name, content in {**ruleset.data, "rules.conf": text}.items():
            (folder / name).write_bytes(content)
        version = re.search(r"coraza/v3 v(\S+)", (CORAZA_SOURCE / "go.mod").read_text())
        self.name = f"Coraza {version[1]}"
        self.absence = self._build()

    def _build(self) -> str | None:
        if not shutil.which("go"):
            return "Go is not installed"
        try:
            command = ["go", "build", "-o", self._folder / "coraza", "."]
            subprocess.run(command, cwd=CORAZA_SOURCE, check=True, capture_output=True)
            self.run([])
        except subprocess.CalledProcessError as error:
            return error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return None

    def run(self, exchanges: Sequence[Exchange]) -> tuple[float, list[bool]]:
        """The seconds of a loop in a new process, and whether it blocks each request."""
        records = json.dumps(list(map(_record, exchanges)), default=_base64)
        (self._folder / "requests.json").write_text(records)
        command = [self._folder / "coraza", "rules.conf", "requests.json"]
        done = subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        result = json.loads(done.stdout)
        return result["seconds"], result["blocked"]


def _record(exchange: Exchange) -> dict[str, object]:
    connection, response = Connection.of(exchange), exchange.response or Response()
    return {
        "Client": connection.client,
        "ClientPort": connection.client_port,
        "Server": connection.server,
        "ServerPort": connection.server_port,
        "Method": exchange.method,
        "URI": exchange.uri,
        "Version": exchange.version,
        "Headers": exchange.headers,
        "Body": exchange.body,
        "Status": response.status,
        "ResponseHeaders": response.headers,
        "ResponseBody": response.body,
    }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
