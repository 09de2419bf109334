"""Lowerings of `amdgpu`."""
