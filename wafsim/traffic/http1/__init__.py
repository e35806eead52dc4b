"""A lenient HTTP/1 parser without I/O: it keeps what a strict one would refuse or rewrite."""
