"""The tree-sitter queries, as package data."""
