"""Times the preview of each dump beside `iree-compile` on its source. Fails if ours takes longer for any.

    python -m benchmarks.preview_dumps FOLDER/TARGET-STAGE.mlir...

Each FOLDER has the `source.mlir` of its dumps. Needs Linux, and `iree-compile` on PATH.
"""

import ctypes
import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def processor_time(*command):
    """With that of the processes that the command starts, even if it does not wait for them."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ratio(dump):
    target = dump.name.partition("-")[0]
    ours = processor_time("vector-lower", dump, "--target", target)
    flags = "--iree-hal-target-device=hip", f"--iree-rocm-target={target}"
    theirs = processor_time("iree-compile", dump.with_name("source.mlir"), *flags)
    print(f"{dump}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times")
    return ours / theirs


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    sys.exit(max(ratio(Path(each)) for each in sys.argv[1:]) >= 1)
