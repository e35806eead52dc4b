"""Pure questions asked of runs."""
