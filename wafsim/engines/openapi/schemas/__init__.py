"""Schema Objects as JSON Schema 2020-12 for jsonschema-rs, and why a value fails one."""
