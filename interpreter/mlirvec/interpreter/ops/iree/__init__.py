"""Evaluators of the ops in IREE's dispatches."""
