"""`verdictd doctor`: what the daemon depends on, and the fix for each problem."""
