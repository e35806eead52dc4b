"""`wafsim lint`: the faults that rule files show without any traffic."""
