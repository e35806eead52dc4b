"""A lenient HTTP/2 parser without I/O: it keeps requests that a strict one would refuse."""
