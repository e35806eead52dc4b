"""Each module has a function from a `Source` to findings, and reports only what is certain."""
