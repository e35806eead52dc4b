"""Feeds exchanges to engines, in workers that can be killed, and records the run."""
