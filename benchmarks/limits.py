"""Gives every command, and every request of the server, texts at and past the limits, under a cap on memory and time.

Prints the exit status, CPU seconds and peak megabytes of each. Linux only.
"""

import argparse
import queue
import re
import resource
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mlirvec.syntax.limits import DEEPEST
from tests.support.extremes import DEEP, LARGE
from tests.support.large_runs import LARGE_RUNS, LargeRun
from tests.support.wire import Wire

MOST_MEMORY = 4 << 30
MOST_SECONDS = 120
PARTS_FOR_TEXTS = ("check", "eval", "lower", "server")
PARTS = (*PARTS_FOR_TEXTS, "run")


def cases() -> dict[str, Callable[[], str]]:
    depths = (DEEPEST - 5, 20_000)
    return LARGE | {f"{name} {n}": partial(make, n) for name, make in DEEP.items() for n in depths}


def run_command(name: str, path: Path, *flags: str, words: str | None = None) -> tuple[str, str]:
    """Its figures, and the first line of what it says. A traceback or a signal counts as FAILED.

    So does an answer without the words, or if they are empty, any error.
    """
    # GNU time, since a fork of this process would count this one's memory.
    line = ["time", "-qf", "%U %S %M", "timeout", str(MOST_SECONDS), Path(sysconfig.get_path("scripts"), name), path]
    output = subprocess.DEVNULL if words is None else subprocess.PIPE
    done = subprocess.run([*line, *flags], stdout=output, stderr=subprocess.PIPE, errors="replace", check=False)
    *said, figures = done.stderr.splitlines()
    user, system, kilobytes = map(float, figures.split())
    status = done.returncode if done.returncode in (0, 1, 2) and "Traceback" not in done.stderr else "FAILED"
    message = said[-1 if status == "FAILED" else 0] if said else ""
    if words is not None and status != "FAILED":
        found = [each for each in [*said, *done.stdout.splitlines()] if words and words in each]
        status, message = (status, found[0]) if found else ("FAILED" if words or status else status, message)
    return f"{status} {user + system:.1f} s {kilobytes / 1000:.0f} MB", message.removeprefix(str(path))[:150]


def run_large(case: LargeRun, path: Path) -> tuple[str, str]:
    path.write_text(case.text)
    (second := path.with_name("second.mlir")).write_text(case.second)
    flags = case.flags.split() + [f"--compare={second}"] * bool(case.second)
    return run_command(case.command, path, *flags, words=case.words)


def run_server(text: str) -> tuple[str, str]:
    lines = text.split("\n")
    longest = max(range(len(lines)), key=lambda number: len(lines[number]))
    main = text[: text.find("@main")].count("\n")
    positions = [(main, 3), (main + 1, 1), (len(lines) // 2, 2), (longest, len(lines[longest]) // 2)]
    with Wire(MOST_SECONDS).start() as server:
        server.open(text)
        try:
            failures = server.failures(positions)
        except (queue.Empty, EOFError) as error:
            return "FAILED", repr(error)
        peak = int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
        seconds, method = max((seconds, method) for method, seconds in server.slowest.items())
    status = "FAILED" if failures else "ok"
    return f"{status} {seconds:.1f} s {peak / 1000:.0f} MB", "".join(failures[:1])[-150:] or f"slowest: {method}"


def run_text(part: str, make: Callable[[], str], path: Path) -> tuple[str, str]:
    path.write_text(text := make())
    return run_server(text) if part == "server" else run_command(f"vector-{part}", path)


def attempts(path: Path) -> Iterator[tuple[str, str, Callable[[], tuple[str, str]]]]:
    for name, make in cases().items():
        yield from ((name, part, partial(run_text, part, make, path)) for part in PARTS_FOR_TEXTS)
    for name, case in LARGE_RUNS.items():
        yield name, "run", partial(run_large, case, path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names of the cases to run")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    has_failed = False
    with tempfile.TemporaryDirectory() as folder:
        for name, part, attempt in attempts(Path(folder, "case.mlir")):
            if re.search(options.pattern, name) and part in (options.only or PARTS):
                figures, said = attempt()
                has_failed |= "FAILED" in figures
                print(f"{name:26}{part:7}{figures:22}{said}", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
