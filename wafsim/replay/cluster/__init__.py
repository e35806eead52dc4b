"""Runs a replay's engines on Dask's workers. Their supervisors stay on the user's machine."""
