"""Runs the threads of a GPU launch."""
