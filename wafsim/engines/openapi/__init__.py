"""A positive model: traffic is checked against an OpenAPI 3.0 or 3.1 document."""
