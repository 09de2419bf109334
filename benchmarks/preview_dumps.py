"""Times the preview of each dump beside `iree-compile` on its source. Fails if ours takes longer for any.

    python -m benchmarks.preview_dumps FOLDER/TARGET-STAGE.mlir...

Each FOLDER has the `source.mlir` of its dumps. Needs Linux, and `iree-compile` on PATH.
"""

import ctypes
import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
ROUNDS = 3


def times(*command: str | Path) -> tuple[float, float]:
    """The seconds until it ends, and its processor time with that of all the processes that it starts."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    waited = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return waited, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ratio(dump: Path) -> float:
    target = dump.name.partition("-")[0]
    flags = "--iree-hal-target-device=hip", f"--iree-rocm-target={target}"
    sides = ("vector-lower", dump, "--target", target), ("iree-compile", dump.with_name("source.mlir"), *flags)
    rounds = [times(*sides[0]) + times(*sides[1]) for _ in range(ROUNDS)]
    ours, our_work, theirs, their_work = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{dump}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times; CPU {our_work / their_work:.2f} times"
    )
    return ours / theirs


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    sys.exit(max(ratio(Path(each)) for each in sys.argv[1:]) >= 1)
