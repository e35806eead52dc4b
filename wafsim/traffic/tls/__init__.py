"""Decrypts TLS 1.2 and 1.3 with the secrets of a key log. It has no I/O but reading that log."""
