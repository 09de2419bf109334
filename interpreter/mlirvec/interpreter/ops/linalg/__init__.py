"""Evaluators of `linalg`."""
