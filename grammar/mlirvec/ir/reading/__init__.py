"""Builds operations, types and attributes from a syntax tree."""
