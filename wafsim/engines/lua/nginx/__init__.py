"""An `access_by_lua` script under a stand-in for OpenResty."""
