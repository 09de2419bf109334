"""The AMDGPU code of a document's functions."""
