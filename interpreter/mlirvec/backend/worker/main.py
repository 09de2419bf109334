"""The start of the worker. The first message names the machine to compile for, and all others are commands.

An answer that is a string says why LLVM rejects the IR.
"""

from contextlib import suppress

from mlirvec.backend.worker import gpu, host
from mlirvec.base.processes import Parent

_MOST_MEMORY_FOR_A_GPU = 4 << 30


def _limit(name: str, most: int) -> None:
    # Windows has no such limits, and a lower one may be in force.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(getattr(resource, name), (most, most))


def main(parent: Parent) -> None:
    _limit("RLIMIT_CORE", 0)
    if parent.receive() == "gpu":
        _limit("RLIMIT_DATA", _MOST_MEMORY_FOR_A_GPU)
        gpu.serve(parent)
    else:
        host.serve(parent)
