"""The rules, free of I/O, clocks and randomness."""
