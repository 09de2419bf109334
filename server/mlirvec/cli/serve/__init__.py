"""`vector-lsp`."""
