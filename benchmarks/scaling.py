"""Does time grow linearly with a request? Runs each shape at two sizes through the starter rules.

Usage: python benchmarks/scaling.py. Exits 1 if ten times the size takes over 20 times as long.
"""

import gc
import sys
import time
from collections.abc import Callable

from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import Engine, EngineOptions, Heartbeat
from wafsim.model.exchange import Exchange
from wafsim.workflows.bundled import STARTER_RULES

# Quadratic growth would give 100; caches alone move a linear one by half.
WORST_RATIO = 20
FORM, JSON, XML = b"application/x-www-form-urlencoded", b"application/json", b"text/xml"
MULTIPART = b"multipart/form-data; boundary=B"
FILE_PART = b'--B\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n%s\r\n'

# Each makes a body from a size between 1 and 10.
SHAPES: dict[str, tuple[bytes, Callable[[int], bytes]]] = {
    "form, many fields": (FORM, lambda n: b"&".join(b"k%d=v" % i for i in range(90 * n))),
    "form, one escaped value": (FORM, lambda n: b"a=" + b"%2541%5Cx41%26lt;" * 500 * n),
    "form, one path": (FORM, lambda n: b"a=" + b"/b/..//." * 1000 * n),
    "form, open comments": (FORM, lambda n: b"a=" + b"/*<!--" * 1500 * n),
    "JSON, many values": (JSON, lambda n: b"[" + b'{"k":"v"},' * 90 * n + b"0]"),
    "JSON, deep": (JSON, lambda n: b"[" * 900 * n + b"]" * 900 * n),
    "XML, many elements": (XML, lambda n: b"<r>" + b'<a b="c">d</a>' * 500 * n + b"</r>"),
    "multipart, many files": (MULTIPART, lambda n: FILE_PART % b"x" * 90 * n + b"--B--\r\n"),
    "multipart, many lines": (MULTIPART, lambda n: FILE_PART % (b"--\n" * 3000 * n) + b"--B--\r\n"),
}


def seconds(engine: Engine, content_type: bytes, body: bytes) -> float:
    headers = ((b"Host", b"a.example"), (b"User-Agent", b"a"), (b"Content-Type", content_type))
    batch = [Exchange(b"POST", b"/", headers=headers, body=body)]
    times = []
    for _ in range(5):
        gc.collect()
        start = time.process_time()
        engine.run(batch, True, Heartbeat())
        times.append(time.process_time() - start)
    return min(times)


def main() -> int:
    engine = NativeSpec.from_options(EngineOptions((str(STARTER_RULES),))).open()
    gc.disable()
    ratios = []
    for name, (content_type, make_body) in SHAPES.items():
        small, large = (seconds(engine, content_type, make_body(size)) for size in (1, 10))
        ratios.append(large / small)
        print(f"{name:26} {small * 1e3:7.1f} ms {large * 1e3:8.1f} ms {ratios[-1]:5.1f} times")
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
