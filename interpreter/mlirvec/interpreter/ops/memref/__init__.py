"""Evaluators of `memref`."""
