"""A whole file: its chunks and functions, and what an edit leaves of them."""
