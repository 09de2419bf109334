"""The native engine, which compiles a function for this machine and runs it. Nothing here is public."""
