"""Runs MLIR on NumPy arrays. The names here are public; the modules below are not."""

from typing import TYPE_CHECKING

__all__ = ["MlirError", "Module", "load", "loads"]

if TYPE_CHECKING:
    from mlirvec.interpreter.api import MlirError, Module, load, loads
else:

    def __getattr__(name: str) -> object:
        """The commands use only the modules below, and should not wait for these."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from mlirvec.interpreter import api

        return getattr(api, name)
