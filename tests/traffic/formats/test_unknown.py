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
    "the first record is no request": b'[\n  {\n    "name": "shop"\n  }\n]',
    "an OpenAPI document": b"info:\n  title: shop\nopenapi: 3.1.0\n",
    '"uri" is missing': b'{"method": "GET", "link": "/"}\n',
    "an archive": tar_of(LOG_LINE * 3),
    "without a byte order mark": LOG_LINE.decode().encode("utf-16-le"),
    "give that with --log-format": b"1766620800|203.0.113.7|GET|/a|200\n",
    "name it with --keylog": b"# Keys\nCLIENT_RANDOM %s %s\n" % (b"a" * 64, b"b" * 96),
    "a rule file": b'# Rules\nSecRule ARGS "@rx a" "id:1"\n',
    "without its request": wire.OK,
    "binary data": bytes(1000),
    "no line is a request": b"hello\n",
    "logged no request line": b'::1 - - [26/Dec/2016:16:16:48 +0200] "-" 408 -\n',
    "holds no packets": wire.pcap([]),
    "no TCP packets": wire.pcap([bytes(60)]),
    "carries an HTTP": wire.pcap(wire.Flow().whole(b"SSH-2.0-a b\r\n", b"SSH-2.0-c\r\n")),
    "tcpdump -s 0": wire.pcap(wire.Flow().whole(wire.get(b"/")), snaplen=54),
    "link type 105": wire.pcap([bytes(60)], link=105),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_file_without_requests_names_the_likely_cause(load, cause):
    with pytest.raises(WafsimError) as raised:
        load(CAUSES[cause])
    assert cause in raised.value.cause
    assert raised.value.position.file.endswith("input")
