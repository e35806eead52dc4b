"""Whole jobs, from the paths that a user names to the files that they asked for."""
