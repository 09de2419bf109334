"""Evaluators of `vector`."""
