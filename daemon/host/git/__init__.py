"""The user's repository, the daemon's own git store, and pinning work from the one into the other."""
