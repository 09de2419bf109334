"""The `spirv` dialect."""
