__version__ = "0.1.0"
# Of the objects that `--format json` prints.
SCHEMA = 1
