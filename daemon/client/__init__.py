"""Calling the daemon from another process."""
