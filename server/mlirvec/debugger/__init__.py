"""Stops a run, shows its state and takes it back, without protocol types. Nothing here is public."""
