"""`vector-eval`."""
