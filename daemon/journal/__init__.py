"""SQLite: the append-only events, and the projections that can be rebuilt from them."""
