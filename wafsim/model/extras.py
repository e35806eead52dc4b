"""What to say when the optional packages for clusters and URLs are not installed."""

INSTALL_CLUSTER = "pip install distributed 'fsspec[http]'"
NEEDS_CLUSTER = f"needs wafsim's cluster extra ({INSTALL_CLUSTER})"
