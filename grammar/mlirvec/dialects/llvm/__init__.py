"""The part of the `llvm` dialect that lowerings emit."""
