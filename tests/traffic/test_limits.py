import runpy

from tests.needs import PROJECT
from wafsim.traffic.limits import KIB, MIB


def test_the_manual_states_each_limit():
    pages = (page.read_text(encoding="utf-8") for page in (PROJECT / "docs").glob("*.md"))
    rows = "\n".join(pages).splitlines()
    modules = list((PROJECT / "wafsim" / "traffic").rglob("limits.py"))
    assert len(modules) > 1
    for name, value in (each for path in modules for each in runpy.run_path(str(path)).items()):
        if not name.isupper() or name in ("KIB", "MIB"):
            continue
        if name.endswith("_BYTES"):
            shown = f"{value // MIB:,} MiB" if value >= MIB else f"{value // KIB} KiB"
        else:
            shown = f"{value:,} s" if name.endswith("_SECONDS") else f"{value:,}"
        assert any(row.startswith(f"| `{name}` | {shown} |") for row in rows), name
