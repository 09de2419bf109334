"""Runs the first block of a kernel on sample inputs, to see what its waves do."""
