"""Imports only the core of NumPy, since all of it takes longer than the rest of a short run.

The first name that the core lacks has the import finished; only the docstrings stay away. This rests on NumPy's private
layout. So only a command does it, and only with a release that was tried; any other is imported as usual.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

TRIED = ("2.2.", "2.3.", "2.4.", "2.5.")
_BROADCASTING = ("broadcast_to", "broadcast_arrays", "broadcast_shapes")


def _unrun(name: str, package: ModuleType | None = None) -> ModuleType:
    """The module, without its code having run."""
    if (spec := PathFinder.find_spec(name, package.__path__ if package else None)) is None:
        raise ImportError(name)
    module = ModuleType(name)
    vars(module).update(__spec__=spec, __file__=spec.origin, __package__=spec.parent, __loader__=spec.loader)
    if spec.submodule_search_locations:
        module.__path__ = spec.submodule_search_locations
    return module


def _run_on_demand(module: Any) -> None:
    def finish(name: str) -> Any:
        # The import system asks every module whether it is a package.
        if name == "__path__":
            raise AttributeError(name)
        del module.__getattr__
        module.__loader__.exec_module(module)
        return getattr(module, name)

    module.__getattr__ = finish


@contextmanager
def _standing_in(module: ModuleType) -> Iterator[None]:
    sys.modules.setdefault(module.__name__, module)
    try:
        yield
    finally:
        if sys.modules[module.__name__] is module:
            del sys.modules[module.__name__]


def _import_core(numpy: ModuleType) -> ModuleType:
    for name in ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars"):
        sys.modules[name] = ModuleType(name)
    # These bring `ast`, `ctypes` and `struct`.
    for seldom_needed in (_unrun("numpy._core._internal", _unrun("numpy._core", numpy)), _unrun("pickle")):
        _run_on_demand(seldom_needed)
        sys.modules.setdefault(seldom_needed.__name__, seldom_needed)
    # The core needs `inspect` only for `help()`.
    inspect = ModuleType("inspect")
    vars(inspect).update(cleandoc=str, signature=lambda function: None)
    with _standing_in(inspect):
        return import_module("numpy._core")


def _is_iterable(candidate: Any) -> bool:
    try:
        iter(candidate)
    except TypeError:
        return False
    return True


def _fill(numpy: Any) -> None:
    import_module("numpy._distributor_init")
    numpy._NoValue = import_module("numpy._globals")._NoValue
    core = _import_core(numpy)
    vars(numpy).update({name: getattr(core, name) for name in core.__all__})
    with _standing_in(_unrun("numpy.lib", numpy)):
        strides = import_module("numpy.lib._stride_tricks_impl")
    vars(numpy).update({name: getattr(strides, name) for name in _BROADCASTING})
    # Broadcasting and `ravel` consult these, which would bring most of `numpy.lib`. We make no matrix.
    vars(numpy).update(iterable=_is_iterable, matrix=type("matrix", (), {}))
    # Up to NumPy 2.3, `finfo` needs this.
    getattr(core.getlimits, "_register_known_types", lambda: None)()
    core.multiarray._set_madvise_hugepage(os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0")


def import_lean_numpy() -> None:
    """Before anything else imports NumPy."""
    # No evaluator calls BLAS, whose threads take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On Windows, the package's own code finds its libraries.
    if "numpy" in sys.modules or os.name != "posix" or not PathFinder.find_spec("numpy"):
        return
    numpy = sys.modules["numpy"] = _unrun("numpy")
    if import_module("numpy.version").version.startswith(TRIED):
        _fill(numpy)
        _run_on_demand(numpy)
    else:
        del sys.modules["numpy"]
