"""How long does a replay take? Times each mode beside libmodsecurity, on the same traffic.

The modes take turns, and each counts with its fastest round.
Usage: python benchmarks/engines.py TRAFFIC RULES
"""

import sys
import time

from wafsim import replay_traffic

ROUNDS = 3
MODES = {
    "libmodsecurity": {"engine": "modsecurity", "cost": False},
    "libmodsecurity, probed": {"engine": "modsecurity"},
    "libmodsecurity, modeled": {"engine": "modsecurity", "basis": "modeled"},
    "native, modeled": {"engine": "native"},
    "native, measured": {"engine": "native", "basis": "measured"},
}


def main(traffic: str, rules: str) -> None:
    rates = dict.fromkeys(MODES, 0.0)
    for _ in range(ROUNDS):
        for name, options in MODES.items():
            start = time.perf_counter()
            with replay_traffic(traffic, rules, **options) as result:
                elapsed = time.perf_counter() - start
                rates[name] = max(rates[name], result.summary()["requests"] / elapsed)
    for name, rate in rates.items():
        print(f"{name:24} {rate:6.0f} requests/s {rates['libmodsecurity'] / rate:5.2f} times")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
