"""What the benchmarks of cost share: their traffic, and a table of checks."""

import json
import os
import random
from collections.abc import Iterator, Sequence

from wafsim.model.exchange import Exchange
from wafsim.traffic import Source, Traffic, trace_line
from wafsim.workflows.bundled import DEMO_CAPTURE

WORDS = ("small", "red", "cotton", "shirt", "with", "long", "sleeves", "for", "the", "back", "door")


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def workloads(paths: Sequence[str]) -> dict[str, list[Exchange]]:
    """The files that are named, or else the demo's capture of browsers, and JSON orders."""
    if paths:
        return {os.path.basename(path): list(Traffic([Source(path)])) for path in paths}
    return {"browser": list(Traffic([Source(str(DEMO_CAPTURE))])), "JSON": list(json_orders())}


def json_orders() -> Iterator[Exchange]:
    """Bodies from 0.3 to 27 KB, the largest with about 1,000 values."""
    draw = random.Random(0)
    for lines in (2, 5, 12, 3, 30, 8, 200, 4, 60, 20, 2, 10):
        items = [
            {
                "sku": f"SKU-{draw.randrange(10**6):06}",
                "quantity": draw.randint(1, 9),
                "price": round(draw.uniform(1, 300), 2),
                "gift": draw.random() < 0.2,
                "description": " ".join(draw.choices(WORDS, k=draw.randint(3, 14))),
            }
            for _ in range(lines)
        ]
        body = json.dumps({"order": {"email": "ann@shop.example", "items": items}}).encode()
        headers = (
            (b"Host", b"api.shop.example"),
            (b"User-Agent", b"shop-app/4.2"),
            (b"Accept", b"application/json"),
            (b"Content-Type", b"application/json"),
            (b"Content-Length", b"%d" % len(body)),
        )
        yield Exchange(b"POST", b"/v1/orders", headers=headers, body=body)


def write_trace(path: str, exchanges: Sequence[Exchange]) -> str:
    with open(path, "wb") as file:
        file.writelines(map(trace_line, exchanges))
    return path


class Checks:
    def __init__(self) -> None:
        self.missed = 0

    def report(self, what: str, found: str, target: str = "", is_met: bool = True) -> None:
        self.missed += not is_met
        verdict = f"{'ok    ' if is_met else 'MISSED'} ({target})" if target else ""
        print(f"  {what:52} {found:>22}  {verdict}", flush=True)
