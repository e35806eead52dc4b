"""Cost from a sample: verdicts for every request, and times for as many as a budget allows."""
