"""Answers questions about a function by running it, or parts of it. Nothing here is public."""
