"""Runs two versions of a function on the same inputs, and looks for one on which they differ."""
