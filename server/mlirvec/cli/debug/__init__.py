"""`vector-dap`."""
