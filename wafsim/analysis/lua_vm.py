"""What starting, compiling and running ModSecurity's Lua scripts cost."""

from collections import Counter
from dataclasses import dataclass, replace

from wafsim.model import script_figures as names
from wafsim.runs.run import Run


@dataclass(frozen=True, slots=True)
class ScriptRow:
    """Times are sums over all calls, but for `compile_once_ns`, which is not in `total_ns`.

    `survivors` are variables that outlive a call in a reused VM. Under `reuse` they are named only
    if they changed a call's result, and `changed_by_reuse` counts those calls.
    """

    script: str
    calls: int
    errors: int
    changed_by_reuse: int | None
    survivors: list[str]
    startup_ns: int | None = None
    compile_ns: int | None = None
    top_level_ns: int | None = None
    run_ns: int | None = None
    total_ns: int | None = None
    compile_once_ns: int | None = None
    per_request_ns: int | None = None
    reuse_ns: int | None = None
    reuse_saving_ns: int | None = None


@dataclass(frozen=True, slots=True)
class LuaVmSummary:
    """`reuse_saving_share` is of the scripts' time with a new VM for each call."""

    runtime: str
    mode: str
    scripts: list[ScriptRow]
    reuse_saving_ns: int | None
    reuse_saving_share: float | None


def summarize_lua_vm(run: Run) -> LuaVmSummary | None:
    by_script = names.figures_by_script(run.totals.figures)
    if not by_script:
        return None
    rows = [_row(key, figures) for key, figures in by_script.items()]
    rows.sort(key=lambda row: (-(row.total_ns or 0), row.script))
    runtime, mode, _ = next(iter(by_script))
    with_new_vms = sum(row.per_request_ns or 0 for row in rows)
    if not with_new_vms:
        return LuaVmSummary(runtime, mode, rows, None, None)
    saving = sum(row.reuse_saving_ns or 0 for row in rows)
    return LuaVmSummary(runtime, mode, rows, saving, saving / with_new_vms)


def _row(key: names.ScriptKey, figures: Counter[str]) -> ScriptRow:
    is_reused = key.mode == "reuse"
    survivors = [each for each in figures if each.startswith(names.SURVIVOR)]
    row = ScriptRow(
        key.script,
        figures[names.CALLS],
        figures[names.ERRORS],
        figures[names.CHANGED_BY_REUSE] if is_reused else None,
        sorted(each.removeprefix(names.SURVIVOR) for each in survivors),
    )
    if names.SOURCE_COMPILING not in figures:
        return row
    startup, compiling, top_level, main = parts = [figures[part] for part in names.PARTS]
    if is_reused:
        per_request, reuse = figures[names.WITH_NEW_VMS], sum(parts)
    else:
        # A kept VM would still be started, and the script loaded, once.
        per_request, reuse = sum(parts), main + (sum(parts) - main) // row.calls
    return replace(
        row,
        startup_ns=startup,
        compile_ns=compiling,
        top_level_ns=top_level,
        run_ns=main,
        total_ns=sum(parts),
        compile_once_ns=figures[names.SOURCE_COMPILING] // row.calls,
        per_request_ns=per_request,
        reuse_ns=reuse,
        reuse_saving_ns=per_request - reuse,
    )
