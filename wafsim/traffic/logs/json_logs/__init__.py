"""Access logs that hold one JSON object for each request."""
