"""The process in which LLVM runs, and its client. Nothing here is public."""
