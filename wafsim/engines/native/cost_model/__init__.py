"""Predicts libmodsecurity's time: the work that it would do, times fitted unit costs."""
