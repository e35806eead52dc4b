"""The record of one replay, and its SQLite file."""
