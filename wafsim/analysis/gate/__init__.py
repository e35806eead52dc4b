"""The checks of `wafsim gate`, and their result."""
