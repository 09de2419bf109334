"""Parses a text that has syntax errors, and says what each error is."""
