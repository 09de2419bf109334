"""Lowerings of `llvm`. For a GPU each op is the instruction that it names, and a struct or an array is its parts."""
