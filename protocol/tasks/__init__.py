"""A task's state, and the rules that change it."""
