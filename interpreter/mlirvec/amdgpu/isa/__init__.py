"""Reads and explains AMDGPU assembly."""
