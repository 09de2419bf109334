"""Times vector-lsp and its peers side by side, and prints the tables of docs/performance.md.

Needs Linux, MLIR 22's tools, `iree-compile` and `xdsl-run` on PATH, and a folder of MLIR files to take real
functions from.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from tests.support.mlir_tools import LOWERING, Failed, call, runner
from tests.support.wire import Editor


class Mistake(NamedTuple):
    line: str
    """A part of the line that is edited."""
    old: str
    new: str
    blamed: str
    """A part of each line that gets an error."""


RIGHT = "%scaled = arith.mulf %sum"
UNDEFINED, OPEN_BRACE = Mistake(RIGHT, "%b", "%missing", RIGHT), Mistake(RIGHT, " :", " { :", RIGHT)
PARAMETER = Mistake("func @edited", "(", "(%more: f32, ", "call @edited")
PASSES = [
    "--lower-affine", "--convert-vector-to-scf", "--convert-scf-to-cf", "--convert-vector-to-llvm", "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]  # fmt: skip
_PROGRAMS, _SHORT_FILE = 50, 10_000
_ROUNDS = 3
_FIRST_LOOK = 2
"""The seconds between opening a file and typing in it."""
Server = Callable[[], Editor]
Rounds = Sequence[Sequence[float]]
"""For each round, our figure and the peer's."""


def ours() -> Editor:
    return Editor()


def peer() -> Editor:
    # It takes longer over an edit of a range than over the whole text.
    return Editor(["mlir-lsp-server-22"], sends_whole_text=True)


def edit_times(client: Editor, edits: int, pause: float = 0.05, mistake: Mistake = UNDEFINED) -> Iterator[float]:
    """Every other edit makes an error. No text comes twice."""
    ((line, right),) = client.lines_with(mistake.line).items()
    blamed = list(client.lines_with(mistake.blamed))
    for number in range(edits):
        is_wrong = number % 2 == 0
        time.sleep(pause)
        client.replace_line(line, right.replace(mistake.old, mistake.new, is_wrong).replace("\n", f" // {number}\n"))
        # The peer reports only one.
        assert client.errors() in ([blamed, *([each] for each in blamed)] if is_wrong else [[]]), client.errors()
        yield client.arrival - client.departure


def editing(server: Server, text: str, mistake: Mistake = UNDEFINED) -> float:
    """Gives the mean time of an edit, since a server that stops at the first error is faster with one."""
    with server() as client:
        client.open(text)
        assert not client.errors()
        time.sleep(_FIRST_LOOK)
        return statistics.mean(edit_times(client, 20, mistake=mistake))


def first_hover(server: Server, text: str) -> float:
    with server() as client:
        client.open(text)
        start = client.departure
        assert "vector<4xf32>" in str(client.hover(min(client.lines_with(RIGHT)), 4))
        return client.arrival - start


def opening(server: Server, text: str) -> tuple[float, float]:
    """Gives the seconds to all diagnostics, and the peak of memory after a hover and some edits."""
    with server() as client:
        client.open(text)
        assert not client.errors()
        seconds = client.arrival - client.departure
        client.hover(min(client.lines_with(RIGHT)), 4)
        list(edit_times(client, 2))
        return seconds, client.peak


def hovers_while_busy() -> list[float]:
    with ours() as client:
        client.open(workloads.EDITED + workloads.scalar_loop(1 << 40))
        line, times = min(client.lines_with(RIGHT)), []
        client.hover(line, 4)
        run = {"command": "vectorLsp.run", "arguments": [client.uri, min(client.lines_with("@main"))]}
        client.send("workspace/executeCommand", run, id="background")
        for _ in range(200):
            time.sleep(0.01)
            assert client.hover(line, 4)
            times.append(client.arrival - client.departure)
        return times


def memory_over_edits(text: str) -> list[float]:
    with ours() as client:
        client.open(text)
        client.errors()
        client.hover(min(client.lines_with(RIGHT)), 4)
        times = enumerate(edit_times(client, 10_000, pause=0), 1)
        return [client.megabytes() for number, _ in times if number in (1_000, 10_000)]


def process_time(commands: Sequence[Sequence[str]]) -> tuple[float, str]:
    """Gives the seconds that a pipeline takes, and its output."""
    start, last = time.perf_counter(), None
    for command in commands:
        last = subprocess.Popen(command, stdin=last.stdout if last else None, stdout=subprocess.PIPE, text=True)
    assert last
    output = last.communicate()[0]
    assert last.returncode == 0, commands
    return time.perf_counter() - start, output


def checking_a_line(text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "checked.mlir")).write_text(text)
        return process_time([["vector-check", "--jobs=1", "--json", str(path)]])[0] / text.count("\n")


def processes(text: str, our_options: Sequence[str], theirs: Callable[[str], list[list[str]]], runs: int) -> Rounds:
    """Times both sides in turn, which must print the same numbers. A round is the median of that many runs."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.mlir")
        path.write_text(text)
        sides = [[["vector-eval", str(path), *our_options]], theirs(str(path))]
        turns = [[process_time(side) for side in sides] for _ in range(runs * _ROUNDS)]
    assert all(mine[1].strip() in other[1] for mine, other in turns), turns[0]
    times = [[seconds for seconds, _ in turn] for turn in turns]
    return [medians(times[start : start + runs]) for start in range(0, len(times), runs)]


def through_mlir(*options: str) -> Callable[[str], list[list[str]]]:
    return lambda path: [["mlir-opt-22", path, *PASSES], [*runner(), *options]]


def medians(rounds: Rounds) -> list[float]:
    """Gives the median of each side."""
    return [statistics.median(side) for side in zip(*rounds, strict=True)]


def sample_programs(folder: Path) -> Iterator[list[float]]:
    """Yields the times of the short files with a `@main` on which both sides agree, in a seeded order."""
    paths = sorted(path for path in folder.rglob("*.mlir") if path.stat().st_size < _SHORT_FILE)
    random.Random(0).shuffle(paths)
    for path in (path for path in paths if b"func.func @main() {" in path.read_bytes()):
        sides = [[["vector-eval", str(path)]], [["mlir-opt-22", str(path), *LOWERING], runner()]]
        with suppress(Failed):
            if call(sides[0][0]) == call(sides[1][1], call(sides[1][0])):
                rounds = [[process_time(side)[0] for side in sides] for _ in range(3)]
                yield medians(rounds)


def both(measure: Callable[[Server, str], float], text: str, rounds: int = _ROUNDS) -> Rounds:
    return [[measure(server, text) for server in (ours, peer)] for _ in range(rounds)]


def shown(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 2 else f"{seconds * 1000:.{int(seconds < 0.02)}f} ms"


def verdict(rounds: Rounds, target: float) -> str:
    """A target counts as met only if every round meets it."""
    met = sum(mine / other <= target for mine, other in rounds)
    return "met" if met == len(rounds) else f"missed in {len(rounds) - met} of {len(rounds)} rounds"


def row(work: str, name: str, rounds: Rounds, target: float | None, show: Callable[[float], str] = shown) -> None:
    mine, other = medians(rounds)
    judged = "" if target is None else f"{target:g}: {verdict(rounds, target)}"
    print(f"| {work} | {show(mine)} | {show(other)}, {name} | {mine / other:.2g} | {judged} |", flush=True)


def against_peers(folder: Path, functions: list[str], wanted: Callable[[str], bool]) -> None:
    small, large, server = (
        workloads.file_of(functions, 10_000),
        workloads.file_of(functions, 100_000),
        "`mlir-lsp-server`",
    )
    unrepeated = workloads.file_of(functions, sum(text.count("\n") for text in functions))
    print("| Work | vector-lsp | Peer | Ratio | Target |\n|---|---|---|---|---|")
    if wanted("edit"):
        row("An edit to diagnostics, 10,000 lines", server, both(editing, small), 0.09)
        row("The same, 100,000 lines", server, both(editing, large), 0.04)
        row(
            "The same, where every other edit leaves a brace open",
            server,
            both(partial(editing, mistake=OPEN_BRACE), large, 1),
            None,
        )
        kernels, calls = workloads.file_of_kernels(functions, 100_000), workloads.file_of_calls(100_000)
        row("An edit in 100,000 lines of `gpu.func`s", server, both(editing, kernels, 1), None)
        row("An edit in 100,000 lines with 36,000 calls", server, both(editing, calls, 1), None)
        signature = both(partial(editing, mistake=PARAMETER), calls, 1)
        row("The same, to a signature that has 20 callers", server, signature, None)
    if wanted("long"):
        function = workloads.long_function(5_000)
        row("An edit in one function of 5,000 lines", server, both(editing, function), 1)
        row("Open to first hover in that function", server, both(first_hover, function), 10)
    if wanted("log"):
        texts = workloads.attention_log(), unrepeated
        times = [[checking_a_line(text) for text in texts] for _ in range(_ROUNDS)]
        work = f"`vector-check`, for each of the {texts[0].count(chr(10)):,} lines of a log of IREE"
        row(work, "a line of the folder's functions", times, 1, lambda seconds: f"{seconds * 1e6:.0f} µs")
    if wanted("open"):
        row("Open to first hover, 100,000 lines", server, both(first_hover, large), 1)
        rounds = [[opening(each, large) for each in (ours, peer)] for _ in range(_ROUNDS)]
        times, memory = ([[side[part] for side in each] for each in rounds] for part in (0, 1))
        row("Open to all diagnostics, 100,000 lines", server, times, 4)
        row("Peak memory with that file", server, memory, 2, lambda megabytes: f"{megabytes:.0f} MB")
        times = both(lambda each, text: opening(each, text)[0], unrepeated)
        row("Open to all diagnostics, each function only once", server, times, None)
    if wanted("eval"):
        pipeline, native = "`mlir-opt` into `mlir-runner`", ["--engine", "native"]
        small_times = processes(workloads.SMALL_PROGRAM, [], through_mlir(), 15)
        row("`vector-eval`, a small program", pipeline, small_times, 3)
        if rounds := list(islice(sample_programs(folder), _PROGRAMS)):
            row(f"The same, the median of {len(rounds)} of the folder's programs", "the same", rounds, None)
        times = processes(workloads.MATMUL, native, through_mlir("-O3"), 15)
        row("A 512x512 f32 matmul, `--engine native`", "the same at `-O3`", times, 3)
        times = processes(workloads.scalar_loop(50_000), [], lambda path: [["xdsl-run", path, "--verbose"]], 1)
        row("A scalar loop of 50,000 turns", "`xdsl-run`", times, 0.2)


def growth(functions: list[str]) -> None:
    lines = 1_000_000
    with ours() as client:
        client.open(workloads.file_of(functions, lines))
        assert not client.errors()
        seconds = client.arrival - client.departure
        time.sleep(_FIRST_LOOK)
        edit = statistics.mean(edit_times(client, 10))
        print("\n| Lines | Open to all diagnostics | For each line | Peak memory | An edit |\n|---|---|---|---|---|")
        cells = f"{shown(seconds)} | {seconds / lines * 1e6:.0f} µs | {client.peak:.0f} MB | {shown(edit)}"
        print(f"| {lines:,} | {cells} |", flush=True)


def main() -> int:
    parts = ["edit", "long", "log", "open", "eval", "growth", "steady"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of MLIR files, such as LLVM's mlir/test")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    functions = workloads.real_functions(options.folder) if options.only != ["eval"] else [workloads.EDITED]
    lines = sum(text.count("\n") for text in functions)
    print(f"{len(functions):,} different functions of {lines:,} lines; {os.cpu_count()} cores\n")
    against_peers(options.folder, functions, options.only.__contains__)
    if "growth" in options.only:
        growth(functions)
    if "steady" in options.only:
        slow = statistics.quantiles(hovers_while_busy(), n=20)[-1]
        print(f"\nHover during a long run: {shown(slow)} at the 95th percentile.")
        early, late = memory_over_edits(workloads.file_of(functions, 10_000))
        print(f"Memory with 10,000 lines: {early:.0f} MB after 1,000 edits, and {late:.0f} MB after 10,000.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
