"""Profiler and replay simulator for web application firewall rules."""
