"""The `amdgpu` dialect."""
