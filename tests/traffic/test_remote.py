import base64
import gzip
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from tests.traffic.support import LOG_LINE
from wafsim import open_run, replay_traffic
from wafsim.model.errors import WafsimError
from wafsim.model.urls import masked_url
from wafsim.runs.run import Run
from wafsim.traffic import Source, Traffic
from wafsim.workflows.stored.origin import job_again

FILES = {
    "logs/access.log": LOG_LINE.replace(b"/a?", b"/new?"),
    "logs/access.log.1.gz": gzip.compress(LOG_LINE.replace(b"/a?", b"/old?"), mtime=0),
    "logs/more/other.log": LOG_LINE.replace(b"/a?", b"/deep?"),
    "logs/.hidden.log": LOG_LINE,
}


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        given = self.headers.get("Authorization")
        if given and given != "Basic " + base64.b64encode(b"ann:hunter2").decode():
            return self.send_error(401)
        if self.path.startswith("/cut"):
            self.send_response(200)
            self.send_header("Content-Length", str(9 * len(LOG_LINE)))
            self.end_headers()
            self.wfile.write(LOG_LINE * (self.command == "GET"))
            return None
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The files in a folder, in its logs.zip and in memory; and the folder's HTTP address."""
    folder, memory = tmp_path_factory.mktemp("remote"), fsspec.filesystem("memory")
    with zipfile.ZipFile(folder / "logs.zip", "w") as archive:
        for name, content in FILES.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
            archive.writestr(name, content)
            memory.pipe(f"/{name}", content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield {"folder": folder, "host": f"127.0.0.1:{server.server_port}"}
        server.shutdown()
    memory.rm("/logs", recursive=True)


@pytest.mark.parametrize(
    "form",
    ["file://{folder}/{}", "memory://{}", "zip://{}::{folder}/logs.zip", "http://{host}/{}"],
)
@pytest.mark.parametrize("path", ["logs/access.log", "logs/access.log*", "logs/*.log", "logs/"])
def test_a_url_reads_as_its_files_do(site, form, path):
    local = Traffic([Source(f"{site['folder']}/{path}")])
    remote = Traffic([Source(form.format(path, **site))])
    assert [each.uri for each in remote] == [each.uri for each in local]
    members = [each.path.removeprefix(f"{site['folder']}/") for each in local.recordings]
    names = [form.format(member, **site).removeprefix("file://") for member in members]
    assert [each.path for each in remote.recordings] == names


def test_a_run_keeps_no_credentials_and_opens_no_url_again(site, tmp_path):
    out, url = tmp_path / "run.wafsim", "http://{}{host}/logs/access.log?{}"
    given = url.format("ann:hunter2@", "signature=hunter3", **site)
    replay_traffic(given, engine="native", cost=False, out=out).close()
    with open_run(out) as result:
        assert result.summary()["inputs"][0]["path"] == url.format("***@", "***", **site)
    assert b"hunter" not in out.read_bytes()
    with pytest.raises(WafsimError, match="a run file cannot make wafsim open a URL"):
        job_again(Run.open(out), None)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://ann:hunter9@{host}/logs/access.log", "status 401"),
        ("http://{host}/none.log?key=hunter2", "status 404"),
        ("http://ann:hunter2@{host}/cut.log", "cannot read it"),
        ("http://ann:hunter2@{host}/logs/*.har", "no file matches this pattern"),
        ("zip://none.log::{folder}/logs.zip", "No such file"),
        ("zip://a.log::{folder}/logs/access.log", "not a zip file"),
        ("nosuch://ann:hunter2@host/a.log", "fsspec knows no such kind of URL"),
    ],
)
def test_an_error_gives_the_cause_and_no_credentials(site, url, cause):
    with pytest.raises(WafsimError, match=cause) as caught:
        list(Traffic([Source(url.format(**site))]))
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("sftp://ann:a/b@c#d@host/x.log", "sftp://***@host/x.log"),
        ("s3://bucket/day?/ann@home.log", "s3://bucket/day?/ann@home.log"),
        ("az://box/a.log?sig=a/b", "az://box/a.log?***"),
        ("zip://a.log::https://token@host/a.zip?b", "zip://a.log::https://***@host/a.zip?***"),
        ("simplecache::ftp://ann:b::c@host/a", "simplecache::ftp://***@host/a"),
        ("logs/ann:b@c?d=e", "logs/ann:b@c?d=e"),
    ],
)
def test_masking(url, masked):
    assert masked_url(url) == masked


def test_no_output_replaces_the_archive_that_is_read(site):
    archive = site["folder"] / "logs.zip"
    with pytest.raises(WafsimError, match="one of the inputs"):
        replay_traffic(f"zip://logs/access.log::file://{archive}", out=archive)


def test_without_the_extra_a_url_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(WafsimError, match=r"cluster extra \(pip install"):
        Traffic([Source("memory://logs")])
