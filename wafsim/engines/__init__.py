"""Engines run exchanges through rules. Each is found by name and opens in a worker."""
