"""Faults that MLIR's verifier lets pass."""
