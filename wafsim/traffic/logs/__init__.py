"""What the readers of access logs share."""
