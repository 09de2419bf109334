"""From the IR to LLVM IR, for a GPU or for the host. Nothing here is public."""
