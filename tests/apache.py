"""A private Apache with ModSecurity 2 on loopback: the reference for the v2 dialect.

It shares no code with the modsecurity2 engine, and so checks that too: it loads rule files as they
are written, proxies to a backend, and reads the error log.
"""

import os
import re
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.needs import program
from wafsim.model.exchange import Response, find_header

MODULES = Path("/usr/lib/apache2/modules")
_CONFIG = """\
ServerRoot {home}
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {home}/pid
DefaultRuntimeDir {home}
ErrorLog {home}/error.log
CustomLog {home}/access.log %>s
LogLevel warn
{modules}
{user}
ServerLimit 1
StartServers 1
AllowEncodedSlashes On
LimitRequestLine 100000
LimitRequestFieldSize 100000
ProxyPass / http://127.0.0.1:{backend}/ disablereuse=On
SecDataDir {home}
SecTmpDir {home}
Include {rules}
"""


@dataclass
class Answer:
    status: int
    application_status: int
    alerts: list[bytes]

    @property
    def blocked(self):
        """By a rule or a limit; the application's own status is another matter."""
        return self.status != self.application_status

    @property
    def rules(self):
        ids = (re.search(rb' \[id "(\d+)"\]', alert)[1].decode() for alert in self.alerts)
        return list(dict.fromkeys(ids))


class _Backend(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        if length := re.search(rb"(?im)^content-length: (\d+)", head):
            self.rfile.read(int(length[1]))
        response = self.server.response
        headers = [*response.headers, (b"Content-Length", b"%d" % len(response.body))]
        self.wfile.write(
            b"HTTP/1.1 %d OK\r\n%s%s" % (response.status, _head(headers), response.body)
        )


def _head(headers):
    return b"".join(b"%s: %s\r\n" % header for header in headers) + b"\r\n"


class Apache:
    def __init__(self, home, port, backend, pid):
        self.pid = pid
        self._home, self._port, self._backend = home, port, backend

    def send(self, exchange):
        errors, accesses = self._home / "error.log", self._home / "access.log"
        logged, served = errors.stat().st_size, accesses.stat().st_size
        self._backend.response = exchange.response or Response()
        headers = list(exchange.headers)
        if exchange.body and find_header(exchange.headers, b"content-length") is None:
            raise ValueError("a body needs its Content-Length")
        line = b" ".join((exchange.method, exchange.uri, exchange.version))
        with socket.create_connection(("127.0.0.1", self._port), timeout=20) as connection:
            connection.sendall(line + b"\r\n" + _head(headers) + exchange.body)
            status = final_status(connection.makefile("rb"))
        # The access log is written after phase 5, so the alerts are complete by then.
        wait_until(lambda: accesses.stat().st_size > served, "Apache logged no request")
        with errors.open("rb") as log:
            log.seek(logged)
            alerts = [each for each in log if re.search(rb"ModSecurity: (Warning|Access)", each)]
        return Answer(
            status, self._backend.response.status, [alert for alert in alerts if b' [id "' in alert]
        )


def final_status(answer):
    """None if the server hangs up, as nginx does when a rule blocks a response."""
    while (words := answer.readline().split())[1:2] == [b"100"]:
        b"".join(iter(answer.readline, b"\r\n"))
    return int(words[1]) if words else None


def wait_until(condition, complaint):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.001)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def loading(*modules):
    return [f"LoadModule {name}_module {MODULES}/mod_{name}.so" for name in modules]


def needed_apache():
    binary = program("apache2", "apache2-bin")
    if not (MODULES / "mod_security2.so").exists():
        pytest.skip("needs ModSecurity 2 (Debian: libapache2-mod-security2)")
    return binary


@contextmanager
def apache_with(rules_file):
    binary = needed_apache()
    home = Path(tempfile.mkdtemp(prefix="wafsim-apache-"))
    home.chmod(0o777)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    backend = socketserver.TCPServer(("127.0.0.1", 0), _Backend)
    threading.Thread(target=backend.serve_forever, args=(0.01,), daemon=True).start()
    names = ("mpm_event", "authz_core", "unique_id", "security2", "proxy", "proxy_http")
    (home / "httpd.conf").write_text(
        _CONFIG.format(
            home=home,
            port=port,
            backend=backend.server_address[1],
            rules=rules_file,
            modules="\n".join(loading(*names)),
            user="User nobody\nGroup nogroup" if os.geteuid() == 0 else "",
        )
    )
    command = [binary, "-X", "-f", home / "httpd.conf"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    try:
        wait_until(lambda: server.poll() is not None or listens(port), "Apache did not start")
        assert server.poll() is None, server.stderr.read().decode()
        wait_until((home / "access.log").exists, "Apache opened no log")
        yield Apache(home, port, backend, server.pid)
    finally:
        server.kill()
        server.wait()
        server.stderr.close()
        backend.shutdown()
        backend.server_close()
        shutil.rmtree(home)
