"""Running an author's code: the sandbox, what goes into it, and ending whatever it starts."""
