"""Mutates MLIR files, and reports each kind of exception, crash or hang that the product meets on them.

Every mutant is parsed and checked. Some are also upgraded, run and lowered, and some go to a server with every request.
A mutant depends only on the files, the seed and its number. The first of each kind of failure is saved.
"""

import argparse
import faulthandler
import queue
import random
import re
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

from mlirvec.ir.program.program import Program
from mlirvec.syntax.folders import mlir_files
from mlirvec.syntax.limits import allow_deepest
from mlirvec.syntax.recovery import errors
from mlirvec.syntax.source import Source
from tests.support.mutants import TOKEN, check, compile_for_gpu, evaluate, mutant, seeds_of
from tests.support.wire import Wire

PATIENCE = 10
"""Seconds of CPU time after which a stage counts as hung."""
SUGGEST_EVERY = 10
MOST_MEMORY = 6 << 30


class Hung(BaseException):
    pass


def _hung(*_: object) -> None:
    raise Hung


class Campaign:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._servers = ExitStack()
        self._server: Wire | None = None

    def note(self, kind: str, details: str, number: int, text: bytes) -> None:
        self.failures[kind] += 1
        if self.failures[kind] == 1:
            (self.folder / f"{number}.mlir").write_bytes(text)
            (self.folder / f"{number}.txt").write_text(details, errors="replace")
            print(f"{number}: {kind}", flush=True)

    def attempt(self, stage: str, work: Callable[[], Program | None], number: int, text: bytes) -> Program | None:
        self.runs[stage] += 1
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        try:
            return work()
        except (Exception, Hung) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((frame for frame in reversed(frames) if "mlirvec" in frame.filename), None)
            where = f"{Path(last.filename).name}:{last.lineno}" if last else re.sub(r"[\d%]\w*", "", str(error))[:90]
            self.note(f"{stage}: {type(error).__name__} at {where!r}", traceback.format_exc(), number, text)
            return None
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def serve(self, number: int, text: bytes, chance: random.Random) -> None:
        self.runs["server"] += 1
        self._server = self._server or self._servers.enter_context(Wire(6 * PATIENCE)).start(instructionCounts=True)
        source = Source(text)
        starts = [token.start() for token in TOKEN.finditer(text) if not token[0].isspace()] or [0]
        positions = [source.position(offset, "utf-16") for offset in chance.choices(starts, k=3)]
        try:
            self._server.open(text.decode(errors="replace"))
            failures = self._server.failures(positions)
        except (queue.Empty, EOFError, BrokenPipeError) as error:
            failures = ["no answer" if isinstance(error, queue.Empty) else "it ended"]
            self.close()
        if failures:
            kind = re.sub(r"\d+", "", failures[0].strip().splitlines()[-1])[:120]
            self.note(f"server: {kind}", "\n".join([str(positions), *failures]), number, text)

    def close(self) -> None:
        self._servers.close()
        self._server = None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="of MLIR files")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the mutants that fail")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutant")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--longest", type=int, default=1200, help="the most bytes of a text to start from")
    parser.add_argument("--run-every", type=int, default=2, help="of the valid mutants, run and lower one in so many")
    parser.add_argument("--serve-every", type=int, default=200, help="send one mutant in so many to the server")
    options = parser.parse_args()
    texts = (Path(name).read_bytes() for folder in options.folders for name in mlir_files(folder))
    seeds = sorted({seed for text in texts for seed in seeds_of(text, options.longest) if seed.strip()})
    options.out.mkdir(parents=True, exist_ok=True)
    allow_deepest()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, _hung)
    campaign, start = Campaign(options.out), time.process_time()
    try:
        for number in range(options.first, options.first + options.count):
            chance = random.Random(f"{options.seed} {number}")
            text = mutant(seeds, chance)
            # It stays behind after a crash.
            (options.out / "current.mlir").write_bytes(text)
            # Working out which tokens a syntax error could suggest takes longer than all the rest.
            with patch.object(errors, "_expected", lambda *_: "") if number % SUGGEST_EVERY else nullcontext():
                program = campaign.attempt("check", partial(check, text), number, text)
            if program and number % options.run_every == 0:
                campaign.attempt("run", partial(evaluate, program), number, text)
                campaign.attempt("lower", partial(compile_for_gpu, program, chance), number, text)
            if number % 1000 == 0:
                print(f"{number:,}", end="\r", file=sys.stderr, flush=True)
            if number % options.serve_every == 0:
                campaign.serve(number, text, chance)
        (options.out / "current.mlir").unlink(missing_ok=True)
    finally:
        campaign.close()
    print(f"{len(seeds):,} texts, {time.process_time() - start:.0f} s; mutants by stage: {dict(campaign.runs)}")
    for kind, times in campaign.failures.most_common():
        print(f"{times:6} {kind}")
    return bool(campaign.failures)


if __name__ == "__main__":
    sys.exit(main())
