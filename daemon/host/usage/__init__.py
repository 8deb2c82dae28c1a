"""Token counts: reading them from what the agent CLIs print and store."""
