"""Evaluators of `gpu`."""
