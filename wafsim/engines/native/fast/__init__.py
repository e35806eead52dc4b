"""Verdicts without timing: the same evaluator, spared the work that cannot change its result."""
