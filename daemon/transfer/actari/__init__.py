"""Bringing in an Actari journal. Its files are only read."""
