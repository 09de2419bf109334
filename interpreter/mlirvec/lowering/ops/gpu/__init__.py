"""Lowerings of `gpu`."""
