"""The tools. Every module here is loaded, and its `@reads` and `@writes` functions are served."""
