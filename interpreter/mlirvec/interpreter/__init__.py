"""Runs MLIR on NumPy arrays. The names here are public; the modules below are not."""

from mlirvec.interpreter.api import MlirError, Module, load, loads

__all__ = ["MlirError", "Module", "load", "loads"]
