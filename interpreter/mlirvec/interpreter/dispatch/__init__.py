"""Runs a kernel that no op of its file launches: finds its arguments and its sizes, and launches it."""
