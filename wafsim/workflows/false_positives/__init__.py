"""`wafsim false-positives`: the groups of a run, and the table of levels and thresholds."""
