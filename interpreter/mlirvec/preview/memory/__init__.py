"""Advice on the accesses to each buffer."""
