"""Real TLS sessions between two OpenSSL objects in memory, recorded as packets."""

import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.traffic import wire


def write_identity(path):
    """A private key with its own certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=shop.example")
    start = datetime.datetime(2020, 1, 1)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, start, start.replace(year=2090)
    ).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(private + certificate.public_bytes(pem))
    return path


class Site:
    """A client and a server. The client logs its secrets to `keylog`."""

    def __init__(self, folder, version="TLSv1_3", cipher=None, protocol="http/1.1"):
        self.keylog = folder / "keys.log"
        self.client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.client.check_hostname, self.client.verify_mode = False, ssl.CERT_NONE
        self.client.keylog_filename = self.keylog
        self.client.maximum_version = ssl.TLSVersion[version]
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.load_cert_chain(write_identity(folder / "identity.pem"))
        for context in (self.client, self.server):
            context.set_alpn_protocols([protocol])
            if cipher:
                context.set_ciphers(cipher + ":@SECLEVEL=0")

    def connect(self, flow=None, **options):
        return Connection(self, flow or wire.Flow(), **options)


class Connection:
    """Has the methods of a `Flow`. `rewrite` may change what is sent during the handshake."""

    def __init__(self, site, flow, resumes=None, prefix=b"", rewrite=bytes):
        self._flow, self._prefix, self._rewrite = flow, prefix, rewrite
        to_server, to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._in, self._out = (to_client, to_server), (ssl.MemoryBIO(), ssl.MemoryBIO())
        self.ends = (
            site.client.wrap_bio(to_client, self._out[0], session=resumes),
            site.server.wrap_bio(to_server, self._out[1], server_side=True),
        )

    def open(self):
        packets = self._flow.open() + (self._flow.client(self._prefix) if self._prefix else [])
        for side in (0, 1) * 4:
            self._until_blocked(self.ends[side].do_handshake)
            packets += self._flush(side, self._rewrite)
        self._until_blocked(self.ends[0].read)  # For the session's ticket
        return packets

    def client(self, *records):
        return self._send(0, records)

    def server(self, *records):
        return self._send(1, records)

    def talk(self, request, response=wire.OK):
        return self.client(request) + self.server(response)

    def notify(self):
        self._until_blocked(self.ends[1].unwrap)
        return self._flush(1)

    def close(self):
        return self._flow.close()

    def whole(self, request, response=wire.OK):
        return self.open() + self.talk(request, response) + self.close()

    def _send(self, side, records):
        packets = []
        for record in records:
            self.ends[side].write(record)
            packets += self._flush(side)
            while self._until_blocked(self.ends[1 - side].read, 2**16):
                pass
        return packets

    def _flush(self, side, rewrite=bytes):
        data = rewrite(self._out[side].read())
        if not data:
            return []
        self._in[1 - side].write(data)
        return self._flow.server(data) if side else self._flow.client(data)

    @staticmethod
    def _until_blocked(step, *arguments):
        try:
            return step(*arguments)
        except ssl.SSLWantReadError:
            return None
