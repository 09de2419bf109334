"""Evaluators of `rocdl`."""
