"""Types, attributes and operations; the reader that builds them, and the checks that all dialects share."""
