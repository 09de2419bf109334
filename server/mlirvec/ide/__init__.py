"""What an editor shows, as plain functions: no protocol types and no I/O."""
