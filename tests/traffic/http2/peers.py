"""Writes HTTP/2 frames for tests, with hpack's encoder, and however malformed."""

import hpack

DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, CONTINUATION = (
    0,
    1,
    2,
    3,
    4,
    5,
    6,
    9,
)
END_STREAM, END_HEADERS, PADDED, HAS_PRIORITY = 1, 4, 8, 32
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def frame(kind, stream, payload=b"", flags=0):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def data(stream, payload, ends=True):
    return frame(DATA, stream, payload, END_STREAM if ends else 0)


def fields(path, *more, method="GET"):
    start = {":method": method, ":scheme": "http", ":path": path, ":authority": "shop.example"}
    return [*start.items(), *more]


CLIENT_START, SERVER_START = PREFACE + frame(SETTINGS, 0), frame(SETTINGS, 0)


class Peer(hpack.Encoder):
    def headers(self, stream, headers, ends=True):
        return frame(HEADERS, stream, self.encode(headers), END_HEADERS | ends * END_STREAM)

    def get(self, stream, path, *more):
        return self.headers(stream, fields(path, *more))

    def post(self, stream, path, *more):
        return self.headers(stream, fields(path, *more, method="POST"), ends=False)

    def answer(self, stream, status=200, *more, ends=True):
        return self.headers(stream, [(":status", str(status)), *more], ends)
