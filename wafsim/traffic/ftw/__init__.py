"""Test suites in the YAML format of go-ftw, and of ftw before it."""
