"""Rule files as they were at a git commit."""
