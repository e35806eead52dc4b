"""Finds the rules whose time grows faster than their input, by timing inputs built for each."""
