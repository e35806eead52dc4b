"""The kinds of finding that `wafsim lint` has, with their titles."""

KINDS = {
    "duplicate-id": "A rule id is used twice",
    "missing-id": "A rule has no id",
    "broken-chain": "A chain lacks its next rule",
    "does-not-load": "The chosen version refuses to load a line",
    "missing-file": "A data file, script or included file is missing",
    "missing-marker": "A skipAfter finds no marker after it",
    "swallowed-rule": "A comment's trailing backslash swallows a rule",
    "unreachable-rule": "No request reaches a rule",
    "exclusion-no-rule": "An exclusion names no rule",
    "exclusion-scoring-rule": "An exclusion aims at a rule that evaluates the score",
    "exclusion-order": "An exclusion stands on the wrong side of its rule",
    "exclusion-dialect": "An exclusion works in one version of ModSecurity only",
    "exclusion-target": "An exclusion's target is not taken as it is written",
    "empty-variable": "A variable is read in a phase where it is empty",
    "body-access-off": "A rule needs a body, and body access is off",
    "bad-pattern": "A pattern does not compile",
    "bad-argument": "An operator's list of addresses or bytes is not valid",
    "impossible-pattern": "A pattern cannot match after its transformations",
    "slow-regex": "A pattern's time grows faster than its input",
}
