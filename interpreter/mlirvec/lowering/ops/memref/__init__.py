"""Lowerings of `memref`."""
