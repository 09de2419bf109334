"""How the process of a command starts and ends."""

import errno
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from mlirvec.cli.status import INPUT_ERROR, INTERRUPTED, Refusal
from mlirvec.syntax.limits import allow_deepest

# Most of what a command reads lives until its end, so Python's default has the collector walk it again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _prepare_streams() -> None:
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A program's strings go out byte for byte, whatever the locale and platform.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def _status_of(command: Callable[[], int]) -> int:
    try:
        status = command()
        sys.stdout.flush()
        return status
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return refusal.status
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        print("error: the machine ran out of memory", file=sys.stderr)
        return INPUT_ERROR
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        if error.errno == errno.ENOSPC:
            with suppress(OSError):
                print("error: cannot write the output: no space left on device", file=sys.stderr)
        return INPUT_ERROR


def leave(status: int) -> NoReturn:
    """Ends the process without Python's clean-up, which frees a large file's IR and waits for threads at work."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)


def run(command: Callable[[], int], objects_between_collections: int = _OBJECTS_BETWEEN_COLLECTIONS) -> NoReturn:
    """Runs a command, and ends the process with its exit status."""
    # No evaluator calls BLAS, which would start a thread for each core when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(objects_between_collections)
    allow_deepest()
    _prepare_streams()
    leave(_status_of(command))
