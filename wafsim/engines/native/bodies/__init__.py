"""Request body parsers. Each takes bytes and returns what it read, up to any error."""
