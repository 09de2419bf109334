"""Finds the first pass in a compiler's log after which a function computes something else."""
