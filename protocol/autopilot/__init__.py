"""The rules for executors' runs and for landing their work."""
