"""Lua scripts in a sandbox: those of nginx, and those of ModSecurity."""
