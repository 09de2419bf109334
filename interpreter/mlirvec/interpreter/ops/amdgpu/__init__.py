"""Evaluators of `amdgpu`."""
