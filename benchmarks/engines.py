"""How long does a replay take? Times each mode beside libmodsecurity, on the same traffic.

Usage: python benchmarks/engines.py TRAFFIC RULES
"""

import sys
import time

from wafsim import replay_traffic

MODES = {
    "libmodsecurity": {"engine": "modsecurity"},
    "native, verdicts only": {"engine": "native", "cost": False},
    "native, with cost": {"engine": "native"},
}


def main(traffic: str, rules: str) -> None:
    reference = None
    for name, options in MODES.items():
        start = time.perf_counter()
        with replay_traffic(traffic, rules, **options) as result:
            elapsed = time.perf_counter() - start
            requests = result.summary()["requests"]
        reference = reference or elapsed
        print(f"{name:22} {requests / elapsed:6.0f} requests/s {elapsed / reference:4.1f} times")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
