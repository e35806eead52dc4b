"""Access logs in a layout of their own, which --log-format describes."""
