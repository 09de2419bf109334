"""Evaluators of `llvm`. A pointer is its address, an array of numbers is a vector, and all else a `Struct`."""
