"""Evaluators of `arith`."""
