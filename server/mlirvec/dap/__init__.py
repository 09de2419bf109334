"""The Debug Adapter Protocol, on the debugger. Nothing here is public."""
