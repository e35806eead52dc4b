"""The starter rules, corpora and capture: inside an installed package, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

STARTER_RULES = _ROOT / "rules" / "seclang"
STARTERS = {
    "seclang": STARTER_RULES,
    "lua": _ROOT / "rules" / "lua" / "nginx",
    "openapi": _ROOT / "rules" / "openapi" / "shop.yaml",
}
DEMO_CAPTURE = _ROOT / "traces" / "demo-site.pcap"
BENIGN_CORPUS = _ROOT / "corpora" / "benign.jsonl"
ATTACK_CORPUS = _ROOT / "corpora" / "attacks.jsonl"
