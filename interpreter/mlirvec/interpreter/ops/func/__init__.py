"""Evaluators of `func`."""
