"""Every way in which ModSecurity 3 and 2 differ, in one table.

`v3` is libmodsecurity 3.0.9 and `v2` is the Apache module 2.9.7, bugs included. Each field names
a behaviour; the code that it steers is found by searching for the name.
"""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from wafsim.model.errors import WafsimError


def _differs(*, v3: object, v2: object) -> Any:
    return field(metadata={"v3": v3, "v2": v2})


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    """There is one of each, also after pickling."""

    name: str = _differs(v3="v3", v2="v2")

    # --- Reading rules
    # \" and \\ are unescaped; a continuation inside an operator is joined.
    apache_quoting: bool = _differs(v3=False, v2=True)
    # A pattern key in quotes runs on to the last such key in its list.
    quoted_keys_are_greedy: bool = _differs(v3=True, v2=False)
    # Else only a commented-out SecRule or SecAction does.
    any_comment_continues: bool = _differs(v3=False, v2=True)
    includes_from_server_root: bool = _differs(v3=False, v2=True)
    # What stands between the ids of a list. After anything else, the rest is ignored.
    id_separator: str = _differs(v3=" ", v2=",")
    # phase:0, which runs before the request line is known.
    has_connection_phase: bool = _differs(v3=True, v2=False)
    default_phase: int = _differs(v3=1, v2=2)
    # A removal or an update reaches only the rules before it.
    directives_apply_in_order: bool = _differs(v3=False, v2=True)
    # Else a rule inherits from the latest SecDefaultAction, whatever its phase.
    defaults_per_phase: bool = _differs(v3=True, v2=False)
    # ...ByTag and ...ByMsg; else by equality.
    selects_rules_by_regex: bool = _differs(v3=False, v2=True)
    # Else only `block` takes the default's.
    inherits_disruptive_action: bool = _differs(v3=False, v2=True)
    # auditlog and noauditlog act as log and nolog.
    audit_actions_steer_logging: bool = _differs(v3=True, v2=False)

    # --- Running rules
    # ctl and its like run as a link matches, not after the whole chain.
    acts_on_each_match: bool = _differs(v3=False, v2=True)
    # `block` acts where it stands, on any link, so a later ctl:ruleEngine comes too late.
    block_acts_in_place: bool = _differs(v3=True, v2=False)
    engine_off_ends_phase: bool = _differs(v3=False, v2=True)
    skips_cross_phases: bool = _differs(v3=True, v2=False)
    skips_after_rule_ids: bool = _differs(v3=False, v2=True)
    # Even with nolog, and before the rest of the chain is tried.
    multimatch_logs_at_once: bool = _differs(v3=True, v2=False)
    multimatch_needs_transformation: bool = _differs(v3=False, v2=True)
    # Else ctl cannot remove it, and it logs only with a message.
    secaction_is_ordinary_rule: bool = _differs(v3=False, v2=True)
    # Exclusions ignore letter case; they and updates take id ranges.
    loose_target_exclusions: bool = _differs(v3=False, v2=True)
    # A target sees what matches on the targets before it have captured or set.
    reads_targets_in_turn: bool = _differs(v3=True, v2=False)
    matched_vars_outlive_rule: bool = _differs(v3=True, v2=False)
    clears_old_captures: bool = _differs(v3=False, v2=True)
    counters_stay_positive: bool = _differs(v3=False, v2=True)
    collections_need_initcol: bool = _differs(v3=False, v2=True)

    # --- Variables
    # So that they count as 1 and negated operators match them.
    unset_variables_are_empty: bool = _differs(v3=True, v2=False)
    # Else %{RULE...} is empty, except in what a SecRule's setvar writes.
    rule_in_every_macro: bool = _differs(v3=False, v2=True)
    # TX:N is named as the target spells it, not as it was set.
    tx_named_by_target: bool = _differs(v3=True, v2=False)
    # IP:n is stored and named as IP:key::application::n, so IP alone and IP:/^n/ find nothing.
    record_in_variable_name: bool = _differs(v3=True, v2=False)
    # Collections are walked in the order of a C++ hash table.
    hash_table_order: bool = _differs(v3=True, v2=False)
    # The request line, headers and cookies as Apache hands them over.
    apache_request: bool = _differs(v3=False, v2=True)
    # Without body access, phases 2 and 4 do not run at all.
    body_access_gates_phases: bool = _differs(v3=True, v2=False)
    limits_response_without_access: bool = _differs(v3=True, v2=False)
    body_variable_for_any_type: bool = _differs(v3=True, v2=False)
    # ctl cannot go back from JSON or XML to URLENCODED.
    keeps_document_parser: bool = _differs(v3=True, v2=False)
    # JSON argument names, multipart strictness, body limits.
    apache_body_parsers: bool = _differs(v3=False, v2=True)

    # --- Operators and transformations
    multiline_regex: bool = _differs(v3=True, v2=False)
    honours_match_limit: bool = _differs(v3=False, v2=True)
    # TX:MSC_PCRE_LIMITS_EXCEEDED, which the recommended configuration denies on.
    flags_match_limit_in_tx: bool = _differs(v3=False, v2=True)
    # And the rest of that pattern with them, but not every special character.
    escapes_macros_in_regex: bool = _differs(v3=False, v2=True)
    apache_operators: bool = _differs(v3=False, v2=True)
    apache_transformations: bool = _differs(v3=False, v2=True)

    # --- Lua scripts
    # The one that Debian's build links.
    lua_runtime: str = _differs(v3="lua5.3", v2="lua5.1")
    # Where a relative path is looked for: beside the rules, or in the working directory.
    script_directories: tuple[tuple[str, tuple[str, ...]], ...] = _differs(
        v3=(
            ("SecRuleScript", ("working",)),
            ("@inspectFile", ("working", "rules")),
            ("exec", ("working",)),
        ),
        v2=(("SecRuleScript", ("rules",)), ("@inspectFile", ("rules",)), ("exec", ("working",))),
    )
    # Else a SecRuleScript's setvar runs first and always, it logs only by blocking, a miss keeps
    # MATCHED_VAR, and it cannot be in a chain.
    script_is_ordinary_rule: bool = _differs(v3=False, v2=True)
    # The functions of `m`, what counts as a match, and what an error does.
    apache_lua: bool = _differs(v3=False, v2=True)

    # --- Settings when the rules give none
    request_body_access: bool = _differs(v3=True, v2=False)
    request_body_limit: int | None = _differs(v3=None, v2=134_217_728)
    request_body_no_files_limit: int | None = _differs(v3=None, v2=1_048_576)
    arguments_limit: int | None = _differs(v3=None, v2=1000)
    response_body_limit: int | None = _differs(v3=None, v2=524_288)
    response_mime_types: tuple[str, ...] | None = _differs(v3=None, v2=("text/plain", "text/html"))
    rejects_over_limit: bool = _differs(v3=False, v2=True)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return dialect_named, (self.name,)


@cache
def dialect_named(name: str) -> Dialect:
    if name not in ("v3", "v2"):
        raise WafsimError(f"unknown dialect {name!r}: use v3 or v2")
    return Dialect(**{column.name: column.metadata[name] for column in fields(Dialect)})


V3_RELEASE = "3.0.9"
V3 = dialect_named("v3")
V2 = dialect_named("v2")
