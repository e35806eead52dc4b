import io
import tarfile

import pytest

from tests.traffic import wire
from tests.traffic.support import LOG_LINE
from wafsim.model.errors import WafsimError


def tar_of(content):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("access.log")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


CAUSES = {
    "the file is empty": b" \n",
    "a HAR file": b'\xef\xbb\xbf{\n "log": {\n "entries": []}}',
    "a JSON array": b'[\n  {\n    "method": "GET",\n    "uri": "/"\n  }\n]',
    "pretty-printed JSON": b'{\n  "method": "GET",\n  "uri": "/"\n}',
    '"uri" is missing': b'{"method": "GET", "url": "/"}\n',
    "an archive": tar_of(LOG_LINE * 3),
    "without a byte order mark": LOG_LINE.decode().encode("utf-16-le"),
    "a prefix on each line": b"Dec 25 05:10:04 web nginx: " + LOG_LINE,
    "audit log": b"--622ca252-A--\n",
    "a rule file": b'# Rules\nSecRule ARGS "@rx a" "id:1"\n',
    "a raw HTTP request": wire.get(b"/"),
    "binary data": bytes(1000),
    "no line is a request": b"hello\n",
    "logged no request line": b'::1 - - [26/Dec/2016:16:16:48 +0200] "-" 408 -\n',
    "holds no packets": wire.pcap([]),
    "no TCP packets": wire.pcap([bytes(60)]),
    "carries an HTTP/1 request": wire.pcap(wire.Flow().whole(b"SSH-2.0-a b\r\n", b"SSH-2.0-c\r\n")),
    "tcpdump -s 0": wire.pcap(wire.Flow().whole(wire.get(b"/")), snaplen=54),
    "link type 105": wire.pcap([bytes(60)], link=105),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_file_without_requests_names_the_likely_cause(load, cause):
    with pytest.raises(WafsimError) as raised:
        load(CAUSES[cause])
    assert cause in raised.value.cause
    assert raised.value.position.file.endswith("input")


def test_an_array_with_one_object_a_line_is_not_read_in_part(load):
    with pytest.raises(WafsimError, match="a JSON array"):
        load(b'[\n{"method": "GET", "uri": "/a"},\n{"method": "GET", "uri": "/b"}\n]\n')
