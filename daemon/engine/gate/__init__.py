"""The gate: setup, checks and probes, with no model and no tokens."""
