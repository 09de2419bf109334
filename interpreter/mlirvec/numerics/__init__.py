"""Lanes, integers and floats, for the interpreter and the lowering alike. Nothing here is public."""
