"""Do the native engine and libmodsecurity match the same rules, and give the same verdicts?

Usage: python benchmarks/agreement.py RULES TRAFFIC... Exits 1 if a verdict differs, or the rules do
on more than 1% of a file's requests.
"""

import sys

from common import Checks

from wafsim import replay_traffic


def main(rules: str, *traffic: str) -> int:
    checks = Checks()
    for path in traffic:
        engines = ["native", "modsecurity"]
        with replay_traffic(path, rules, engine=engines, cost=False, jobs=2) as result:
            summary = result.summary()
        comparison, requests = summary["comparison"], summary["requests"]
        print(f"{path}: {requests:,} requests, {summary['blocked']:,} blocked")
        same = 1 - len(comparison["disagreements"]) / requests
        checks.report("Exactly the same rules", f"{same:.2%}", "99%", same >= 0.99)
        differing = comparison["blocked_differently"]
        checks.report("Verdicts that differ", str(differing), "0", not differing)
    return int(checks.missed > 0)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
