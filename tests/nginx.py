"""A private nginx on loopback, and the pieces to run any other server the same way."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.apache import final_status, listens, wait_until
from tests.needs import program

_CONFIG = """\
@main@
daemon off;
master_process off;
pid @home@/pid;
events {}
http {
    access_log off;
    client_body_temp_path @home@/body;
    proxy_temp_path @home@/proxy;
    fastcgi_temp_path @home@/fastcgi;
    scgi_temp_path @home@/scgi;
    uwsgi_temp_path @home@/uwsgi;
    @http@
    server {
        listen 127.0.0.1:@port@;
        @server@
        location / { proxy_pass http://unix:@home@/application:; }
    }
    server {
        listen unix:@home@/application;
        large_client_header_buffers 4 64k;
        add_header X-Application reached;
        if ($http_x_fail) { return 500 failed; }
        return 200 ok;
    }
}
"""


@dataclass
class Server:
    home: Path
    port: int
    pid: int

    def send(self, request):
        """Sends bytes on a connection of their own, and gives the status once it is closed."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=20) as connection:
            connection.sendall(request)
            answer = connection.makefile("rb")
            status = final_status(answer)
            if b"connection: close" in request.lower():
                answer.read()
            return status

    def log(self, name, lines=0):
        """A file's content, once it has that many lines."""
        path = self.home / name
        wait_until(lambda: path.read_bytes().count(b"\n") >= lines, f"{name} stays too short")
        return path.read_bytes()


@contextmanager
def running(command, config):
    """Runs a server. In both arguments, `@home@`, `@port@` and `@config@` are filled in.

    Its standard output and error go to the file `output`.
    """
    home = Path(tempfile.mkdtemp(prefix="wafsim-"))
    home.chmod(0o777)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def filled(text):
        text = text.replace("@config@", "@home@/config").replace("@home@", str(home))
        return text.replace("@port@", str(port))

    (home / "config").write_text(filled(config), encoding="utf-8")
    private = {name: str(home) for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")}
    with (home / "output").open("wb") as output:
        process = subprocess.Popen(
            list(map(filled, command)),
            stdout=output,
            stderr=output,
            env=os.environ | private,
            start_new_session=True,
        )
    try:
        wait_until(lambda: process.poll() is not None or listens(port), "it did not start")
        assert process.poll() is None, (home / "output").read_text(errors="replace")
        yield Server(home, port, process.pid)
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(home)


def nginx_with(server="", http="", main=""):
    """Each argument goes into the block of its name. Requests are proxied, so bodies are read.

    Errors go to the file `output`, unless a fragment has an `error_log`.
    """
    config = _CONFIG.replace("@main@", main).replace("@http@", http).replace("@server@", server)
    command = [program("nginx", "nginx"), "-p", "@home@", "-e", "stderr", "-c", "@config@"]
    return running(command, config)
