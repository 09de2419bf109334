"""Holds each operation against its row."""
