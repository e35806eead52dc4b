"""Why a TLS connection is skipped, and what to do about it."""

NO_KEYLOG = (
    "the connection is encrypted with TLS; give its key log (SSLKEYLOGFILE) with --keylog, or "
    "capture behind the proxy that ends TLS"
)
NO_KEY = (
    "the key log has no secrets for this TLS connection; give --keylog the log that the client "
    "or server wrote during the capture"
)
WRONG_KEY = (
    "the key log's secrets do not decrypt this TLS connection, or its packets are damaged; give "
    "--keylog an unedited log"
)
NO_HANDSHAKE = (
    "the handshake of this TLS connection is not in the capture, so not even --keylog can "
    "decrypt it; record both directions with `tcpdump -s 0`, from before the clients connect"
)
LOST = (
    "too much of this TLS connection is missing to decrypt the rest; record with `tcpdump -s 0` "
    "and a larger buffer (-B)"
)
UNSUPPORTED = (
    "the connection uses TLS older than 1.2, compression, or a cipher other than AES and "
    "ChaCha20; capture behind the proxy that ends TLS"
)
