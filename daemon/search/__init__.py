"""Full-text search. Its index is a file of its own, derived from the events and never part of a commit."""
