"""The commands. cli/root.py says which module has each, and loads only the one that is needed."""
