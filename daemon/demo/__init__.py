"""`verdictd demo`: three tasks against a real daemon. Only the executors are scripted."""
