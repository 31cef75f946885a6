"""Stored experiments over HTTP. It needs the extra `armwise[server]`."""
