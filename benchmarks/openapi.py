"""How fast is OpenAPI validation beside openapi-core, and does it give the same verdicts?

Usage: python benchmarks/openapi.py [--agreement]
The first form times a JSON POST of 27.5 KB, and exits 1 unless wafsim is 10 times as fast. The
second compares verdicts on the public documents of the test data, and exits 1 on a difference that
is not listed.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from common import Checks, json_orders, pin_to_one_core, workloads

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.engines.openapi.agreement import documents
from tests.engines.openapi.agreement.comparison import compare, written
from tests.engines.openapi.agreement.oracle import Oracle, as_request
from tests.engines.openapi.support import STRING, array, document, open_engine, record, ref, taking
from tests.needs import PROJECT, SHARED
from wafsim.engines.protocol import Heartbeat
from wafsim.model.exchange import Exchange

BODY_BYTES = 27_500
ROUNDS = 7
BATCH = 100
LEAST_DRAWS = 500

SCHEMAS = {
    "Item": record(
        ["sku", "quantity", "price"],
        sku=STRING | {"pattern": "^SKU-[0-9]{6}$"},
        quantity={"type": "integer", "minimum": 1, "maximum": 99},
        price={"type": "number", "minimum": 0},
        gift={"type": "boolean"},
        description=STRING | {"maxLength": 500},
    )
    | {"additionalProperties": False},
    "Order": record(
        ["email", "items"], email=STRING | {"format": "email"}, items=array(ref("Item"))
    ),
}


def large_order() -> Exchange:
    exchange = max(json_orders(), key=lambda each: len(each.body))
    order = json.loads(exchange.body)
    items = order["order"]["items"]
    items *= 2
    while len(body := json.dumps(order).encode()) > BODY_BYTES:
        items.pop()
    headers = (*exchange.headers[:-1], (b"Content-Length", b"%d" % BODY_BYTES))
    return replace(exchange, headers=headers, body=body.ljust(BODY_BYTES))


def cpu_ns(work: Callable[[], object]) -> int:
    start = time.process_time_ns()
    work()
    return time.process_time_ns() - start


def speed(checks: Checks, folder: Path) -> None:
    """The sides take turns, and each counts with its fastest round."""
    pin_to_one_core()
    paths = {"/v1/orders": {"post": taking(record(["order"], order=ref("Order")))}}
    root = document(paths, "3.0.3", components={"schemas": SCHEMAS})
    engine, oracle, order = open_engine(written(root, folder)), Oracle(root), large_order()
    spoiled = replace(order, body=b'"price": -'.join(order.body.rsplit(b'"price": ', 1)))
    ours = [each.blocked for each in engine.run([order, spoiled], True, Heartbeat()).outcomes]
    theirs = [bool(oracle.errors(each)) for each in (order, spoiled)]
    print(f"A JSON POST of {len(order.body):,} bytes; CPU time per request")
    is_sound = ours == theirs == [False, True]
    checks.report("Both accept it, and reject a bad last item", str(is_sound), "True", is_sound)

    batch, prepared, results = [order] * BATCH, as_request(order), []
    rounds = [
        (
            cpu_ns(lambda: oracle.request_errors(prepared)),
            cpu_ns(lambda: engine.run(batch, False, Heartbeat())) / BATCH,
            cpu_ns(lambda: results.append(engine.run(batch, True, Heartbeat()))) / BATCH,
        )
        for _ in range(ROUNDS)
    ]
    core, plain, timed = map(min, zip(*rounds, strict=True))
    checks.report("openapi-core", f"{core / 1000:,.0f} µs")
    for name, ns in (("wafsim, verdicts only", plain), ("wafsim, with costs", timed)):
        found = f"{ns / 1000:,.0f} µs, {core / ns:.0f} times"
        checks.report(name, found, "10 times as fast", core / ns >= 10)
    best = min(results, key=lambda result: sum(each.cost_ns for each in result.outcomes))
    reported = sum(each.cost_ns for each in best.outcomes)
    share = reported / BATCH / plain
    found = f"{reported / BATCH / 1000:,.0f} µs, {share:.0%}"
    checks.report("Reported cost, against verdicts only", found, "70 to 130%", 0.7 <= share <= 1.3)
    for name, ns in best.totals.figures.items():
        if "_ns:" in name:
            checks.report(f"  {name.partition('_')[0]}", f"{ns / reported:.1%}")


def small_requests(checks: Checks) -> None:
    """Here the steps are so short that reading the clock could distort them."""
    engine, batch = open_engine(PROJECT / "rules/openapi"), workloads(())["browser"] * 10

    def reported() -> int:
        return sum(each.cost_ns for each in engine.run(batch, True, Heartbeat()).outcomes)

    rounds = [
        (reported(), cpu_ns(lambda: engine.run(batch, False, Heartbeat()))) for _ in range(ROUNDS)
    ]
    print("The demo capture, with the demo document")
    cost, plain = (min(each) / len(batch) for each in zip(*rounds, strict=True))
    checks.report("wafsim, verdicts only", f"{plain / 1000:.1f} µs")
    checks.report("Reported cost", f"{cost / 1000:.1f} µs, {cost / plain:.0%}")


def _documents(folder: Path) -> Iterator[tuple[str, Path, dict]]:
    for name in documents.PUBLIC:
        path = SHARED / "public/openapi" / name
        if not path.exists():
            sys.exit(f"{path} is missing: set WAFSIM_TEST_DATA to the folder of the test data")
        root = documents.parsed(path)
        yield name, path, root
        if name in documents.ADAPTED:
            root = documents.ADAPTED[name](root)
            yield f"{name}, adapted", written(root, folder), root
    for version in ("3.0.3", "3.1.0"):
        root = documents.every_style(version)
        yield f"Every style, {version}", written(root, folder), root


def agreement(checks: Checks, folder: Path) -> None:
    listed: Counter[str] = Counter()
    for name, path, root in _documents(folder):
        tally = compare(path, root, max(LEAST_DRAWS, 2 * len(root["paths"])))
        listed += tally.listed
        print(f"{name}: {tally.cases:,} cases")
        checks.report("Accepted by both", f"{tally.accepted:,}")
        checks.report("Rejected by both", f"{tally.rejected:,}")
        checks.report("Rejected by both; by openapi-core in any case", f"{tally.rejected_anyway:,}")
        checks.report("Listed differences", f"{tally.listed.total():,}")
        checks.report("Other differences", str(len(tally.unexplained)), "0", not tally.unexplained)
        for each in tally.unexplained[:3]:
            print(f"    {each}"[:1000])
    for reason, count in listed.most_common():
        print(f"{count:6,}  openapi-core {reason}")


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--agreement"]):
        sys.exit(__doc__)
    checks = Checks()
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            agreement(checks, Path(scratch))
        else:
            speed(checks, Path(scratch))
            small_requests(checks)
    sys.exit(int(checks.missed > 0))
