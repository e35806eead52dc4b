from tests.needs import PROJECT
from wafsim.traffic import limits


def test_the_manual_states_each_limit():
    rows = (PROJECT / "docs" / "traffic.md").read_text(encoding="utf-8").splitlines()
    for name, value in vars(limits).items():
        if not name.isupper() or name in ("KIB", "MIB"):
            continue
        if name.endswith("_BYTES"):
            is_large = value >= limits.MIB
            shown = f"{value // limits.MIB:,} MiB" if is_large else f"{value // limits.KIB} KiB"
        else:
            shown = f"{value:,} s" if name.endswith("_SECONDS") else f"{value:,}"
        assert any(row.startswith(f"| `{name}` | {shown} |") for row in rows), name
