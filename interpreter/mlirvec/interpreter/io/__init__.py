"""Values on their way into and out of a run: arguments, arrays and text."""
