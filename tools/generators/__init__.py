"""The code behind each generated file. `tools/generate.py` runs it."""
