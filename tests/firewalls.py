"""Rule files in force on a real server: nginx with ModSecurity 3, or Apache with ModSecurity 2."""

import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests.apache import apache_with, loading, needed_apache
from tests.needs import nginx_modsecurity, program
from tests.nginx import nginx_with
from wafsim.model.exchange import Response

_FRAMING = (b"content-length", b"transfer-encoding", b"connection")


@contextmanager
def real_firewall(dialect, *files):
    """Gives a function that sends an exchange, and says whether it reached the application."""
    with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
        Path(folder).chmod(0o755)
        entry = Path(folder, "entry.conf")
        includes = [f"Include {each}\n" for file in files for each in included(Path(file))]
        entry.write_text("".join(includes) + "SecRuleEngine On\n")
        with (_nginx if dialect == "v3" else _apache)(entry) as status_of:
            yield lambda exchange: status_of(sent := _framed(exchange)) == sent.response.status


def loads(dialect, file):
    """Whether the server's own test of its configuration passes."""
    config = file.with_name("server.cfg")
    if dialect == "v3":
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {file}.tmp;" for kind in kinds)
        http = f"http {{ access_log off; {folders} modsecurity_rules_file {file}; }}"
        config.write_text(f"{nginx_modsecurity()} pid {file}.pid; events {{}} {http}")
        command = [program("nginx", "nginx"), "-t", "-e", "stderr", "-c", config]
    else:
        modules = loading("mpm_event", "security2")
        lines = ("ServerName localhost", f"ErrorLog {file}.log", *modules, f"Include {file}")
        config.write_text("\n".join(lines))
        command = [needed_apache(), "-t", "-f", config]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def included(file):
    """Apache looks for a relative Include in its own root, so an entry file is taken apart."""
    lines = [line for line in file.read_text().splitlines() if line.strip()[:1] not in ("", "#")]
    if lines and all(line.startswith("Include ") for line in lines):
        return [file.parent / line.split()[1] for line in lines]
    return [file]


def _framed(exchange):
    headers = [each for each in exchange.headers if each[0].lower() not in _FRAMING]
    if exchange.body or exchange.method == b"POST":
        headers.append((b"Content-Length", b"%d" % len(exchange.body)))
    # Rules on responses care about a failure of the application.
    fails = exchange.response is not None and exchange.response.status >= 500
    headers += [(b"X-Fail", b"1")] * fails
    response = Response(500 if fails else 200, ((b"Content-Type", b"text/plain"),))
    return replace(exchange, headers=(*headers, (b"Connection", b"close")), response=response)


@contextmanager
def _nginx(entry):
    server = f"modsecurity on; modsecurity_rules_file {entry}; large_client_header_buffers 4 64k;"
    with nginx_with(server, main=nginx_modsecurity()) as nginx:

        def status_of(exchange):
            line = b" ".join((exchange.method, exchange.uri, exchange.version))
            head = b"".join(b"%s: %s\r\n" % header for header in exchange.headers)
            return nginx.send(b"%s\r\n%s\r\n%s" % (line, head, exchange.body))

        yield status_of


@contextmanager
def _apache(entry):
    with apache_with(entry) as apache:
        yield lambda exchange: apache.send(exchange).status
