"""The lowerings, in a module or folder that has the name of their dialect."""
