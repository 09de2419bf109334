"""The matrix instructions of each target, and their lane layouts."""
