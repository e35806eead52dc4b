import pytest

from tests.traffic import wire
from tests.traffic.tls.sessions import Site


@pytest.fixture(params=["TLSv1_2", "TLSv1_3"])
def site(request, tmp_path):
    return Site(tmp_path, request.param)


@pytest.fixture
def decrypt(load, tmp_path):
    """Reads packets with a key log, which is a path or its content."""

    def decrypt(packets, keylog, step=0.001):
        if isinstance(keylog, bytes | bytearray):
            (tmp_path / "given.log").write_bytes(keylog)
            keylog = tmp_path / "given.log"
        return load(wire.pcap(packets, step=step), keylogs=(str(keylog),))

    return decrypt
