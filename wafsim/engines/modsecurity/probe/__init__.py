"""Times each rule inside an unmodified libmodsecurity, on x86-64 Linux.

The library calls its own functions through slots that the loader fills in. The C files here point
a few of those at hooks that read a clock and then call the original.
"""
