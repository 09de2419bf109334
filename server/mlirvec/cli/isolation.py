"""Runs compiled code in a process of its own, so that a crash ends in a message."""

import os
import signal
import sys
import threading
from collections.abc import Callable

from mlirvec.cli.common import INPUT_ERROR, INTERRUPTED, Refusal, run
from mlirvec.cli.lifetime import leave


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(INPUT_ERROR)


def apart(name: str, command: Callable[[], int]) -> int:
    if not hasattr(os, "fork"):
        raise Refusal(name, "the native engine needs Linux or macOS", INPUT_ERROR)
    watched, held = os.pipe()
    if not (child := os.fork()):
        os.close(held)
        threading.Thread(target=_end_with_parent, args=[watched], daemon=True).start()
        # What was printed must be out before a crash.
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        leave(run(command))
    signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGINT:
        return INTERRUPTED
    if status < 0:
        cause = (signal.strsignal(-status) or f"signal {-status}").lower()
        message = (
            f"the compiled code crashed ({cause}); without --engine native, undefined behaviour is named at its line"
        )
        raise Refusal(name, message, INPUT_ERROR)
    return status
