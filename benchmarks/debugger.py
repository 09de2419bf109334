"""What the debugger costs beside `vector-eval`, and how quickly it steps back: python -m benchmarks.debugger"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from tests.support import EXAMPLES, command
from tests.support.debugging import Client

# Three ops for each element as the buffer is filled, and three for every four as it is read.
_ELEMENTS = "270000"
_PROGRAM = EXAMPLES / "running_max.mlir"


def _sum_over_processes(folder: str, measure: Callable[[Path], float]) -> float:
    """Of those that run in the folder."""
    total = 0.0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            total += measure(process) if (process / "cwd").readlink() == Path(folder) else 0
    return total


def _cpu_seconds(process: Path) -> float:
    return sum(map(int, (process / "stat").read_text().rpartition(") ")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def _mebibytes(process: Path) -> float:
    """A page that several share counts in part."""
    return int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0]) / 1024


def main() -> None:
    before = sum(os.times()[2:4])
    command("vector-eval", _PROGRAM, "--entry", "largest", "--arg", _ELEMENTS)
    plain = sum(os.times()[2:4]) - before
    with tempfile.TemporaryDirectory() as folder, closing(Client(check=id, cwd=folder)) as client:
        client.start(_PROGRAM, {"line": 15}, entry="largest", args=[_ELEMENTS])
        debugged = _sum_over_processes(folder, _cpu_seconds)
        print(f"CPU time to the last op: {debugged:.2f} s, {debugged / plain:.2f} times vector-eval's {plain:.2f} s")
        print(f"memory of all processes: {_sum_over_processes(folder, _mebibytes):.0f} MiB", flush=True)
        for granularity in ("statement", "instruction", "statement", "statement"):
            start = time.perf_counter()
            client.go("stepBack", granularity=granularity)
            print(f"a step back to line {client.line()}: {time.perf_counter() - start:.2f} s", flush=True)


if __name__ == "__main__":
    main()
