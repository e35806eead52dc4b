"""The real libmodsecurity, through its C API."""
