"""What every package needs, and which knows nothing of MLIR's syntax or types."""
