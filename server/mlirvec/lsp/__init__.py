"""The language server: pygls wiring, scheduling, and conversion to the protocol."""
