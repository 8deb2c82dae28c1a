"""Running an executor in a workspace of its own."""
