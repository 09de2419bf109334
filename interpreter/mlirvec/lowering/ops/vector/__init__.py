"""Lowerings of `vector`."""
