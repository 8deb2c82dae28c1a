"""The ways out of the journal and into it: export, import, backup and verify. None needs a running daemon."""
