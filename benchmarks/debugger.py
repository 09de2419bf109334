"""What the debugger costs beside `vector-eval`, and how quickly it steps back: python -m benchmarks.debugger"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from tests.support import EXAMPLES, command
from tests.support.debugging import Client

# Three ops for each element as the buffer is filled, and three for every four as it is read.
_ELEMENTS = "270000"
_PROGRAM = EXAMPLES / "running_max.mlir"
_ROUNDS = 3


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _debugged(*breakpoints: dict[str, object]) -> None:
    with closing(Client(check=id)) as client:
        assert client.start(_PROGRAM, *breakpoints, entry="largest", args=[_ELEMENTS]) == {"exitCode": 0}


def _mebibytes(folder: str) -> float:
    """Of all processes that run in the folder, with shared pages counted once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == Path(folder):
                total += int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0])
        except (OSError, IndexError):
            continue
    return total / 1024


def main() -> None:
    runs = {
        "vector-eval": partial(command, "vector-eval", _PROGRAM, "--entry", "largest", "--arg", _ELEMENTS),
        "no breakpoint": _debugged,
        "a condition in a loop that never holds": partial(_debugged, {"line": 11, "condition": "%i < 0"}),
    }
    rounds = [[_seconds(run) for run in runs.values()] for _ in range(_ROUNDS)]
    best = [min(each) for each in zip(*rounds, strict=True)]
    for name, seconds in zip(runs, best, strict=True):
        print(f"{name}: {seconds:.2f} s, {seconds / best[0]:.2f} times", flush=True)
    with tempfile.TemporaryDirectory() as folder, closing(Client(check=id, cwd=folder)) as client:
        client.start(_PROGRAM, {"line": 15}, entry="largest", args=[_ELEMENTS])
        print(f"memory after a million steps: {_mebibytes(folder):.0f} MiB")
        for _ in range(4):
            print(f"back: {_seconds(partial(client.go, 'stepBack')):.2f} s, to line {client.line()}")


if __name__ == "__main__":
    main()
