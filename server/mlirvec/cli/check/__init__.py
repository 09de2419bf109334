"""`vector-check`."""
