"""Definitions, references, renaming, outlines and folds."""
