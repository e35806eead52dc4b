"""The bytes of a message as the values that a schema can judge."""
