"""Mutates MLIR files, and reports each kind of exception, crash or hang that the product meets on them.

The texts are the project's own cases and examples, and those of the folders. Every mutant is parsed and checked. One
without errors is run, and by chance lowered, traced, compared, bisected, debugged or sent to a server.
A mutant depends only on the texts, the seed and its number, so --first and --count split a run, or repeat a part of it.
The first of each kind of failure is saved.
"""

import argparse
import faulthandler
import gc
import os
import queue
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

from llvmlite import binding

from mlirvec.syntax.limits import allow_deepest
from mlirvec.syntax.recovery import errors
from mlirvec.syntax.source import Source
from tests.support import mutant_stages
from tests.support.mutant_stages import Subject
from tests.support.mutants import TOKEN, Mutator, damaged, groups_of
from tests.support.wire import Wire

PATIENCE = 10
"""Seconds of CPU time after which a stage counts as hung."""
SUGGEST_EVERY = 10
MOST_MEMORY = 4 << 30
SHARES = {"run": 1, "lower": 0.2, "trace": 0.03, "compare": 0.05, "bisect": 0.025, "debug": 0.05, "server": 0.003}
"""Of the mutants without errors, how many go to each stage."""

T = TypeVar("T")


class Hung(BaseException):
    pass


def _hung(*_: object) -> None:
    raise Hung


class Campaign:
    def __init__(self, folder: Path, shares: dict[str, float]) -> None:
        self.folder, self._shares = folder, shares
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.seconds: dict[str, float] = defaultdict(float)
        self.failures: Counter[str] = Counter()
        self._servers = ExitStack()
        self._server: Wire | None = None

    def note(self, kind: str, details: str, number: int, text: bytes) -> None:
        self.failures[kind] += 1
        if self.failures[kind] == 1:
            (self.folder / f"{number}.mlir").write_bytes(text)
            (self.folder / f"{number}.txt").write_text(details, errors="replace")
            print(f"{number}: {kind}", flush=True)

    def attempt(self, stage: str, work: Callable[[], T], number: int, text: bytes) -> T | None:
        start = time.process_time()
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
            self.seconds[stage] += time.process_time() - start

    def serve(self, number: int, subject: Subject) -> str:
        text, chance = subject.text, subject.chance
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
        return "failed" if failures else "answered"

    def try_mutant(self, number: int, original: bytes, text: bytes, chance: random.Random, scratch: Path) -> None:
        # Working out which tokens a syntax error could suggest takes longer than all the rest.
        with patch.object(errors, "_expected", lambda *_: "") if number % SUGGEST_EVERY else nullcontext():
            program = self.attempt("check", partial(mutant_stages.check, text), number, text)
        self.outcomes["check"]["without errors" if program else "with errors"] += 1
        choose = program and partial(mutant_stages.subject_of, original, program, chance, scratch)
        if not (subject := choose and self.attempt("check", choose, number, text)):
            return
        stages: dict[str, Callable[[Subject], str]] = {
            "run": mutant_stages.evaluate,
            "lower": mutant_stages.compile_for_gpu,
            "trace": mutant_stages.trace,
            "compare": mutant_stages.compare,
            "bisect": partial(
                mutant_stages.bisect, damage=lambda log: damaged(log, log, chance) if chance.random() < 0.3 else log
            ),
            "debug": mutant_stages.debug,
            "server": partial(self.serve, number),
        }
        for stage in [stage for stage in stages if chance.random() < self._shares.get(stage, 0)]:
            self.outcomes[stage][self.attempt(stage, partial(stages[stage], subject), number, text) or "failed"] += 1

    def close(self) -> None:
        self._servers.close()
        self._server = None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", help="of more MLIR files")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the mutants that fail")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutant")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--longest", type=int, default=3500, help="the most bytes of a text to start from")
    parser.add_argument("--only", choices=SHARES, action="append", help="give each mutant to this stage, and no other")
    options = parser.parse_args()
    groups = groups_of(options.folders, options.longest)
    options.out.mkdir(parents=True, exist_ok=True)
    allow_deepest()
    faulthandler.enable()
    # The upgrade would abort the process on a module that is not valid, where `verify` raises.
    binding.set_option("", "-disable-auto-upgrade-debug-info")
    warnings.simplefilter("error", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, _hung)
    campaign, mutator = Campaign(options.out, dict.fromkeys(options.only or (), 1.0) or SHARES), Mutator(groups)
    # As in the commands, which would else spend much of their time collecting.
    gc.freeze()
    gc.set_threshold(20_000)
    with tempfile.TemporaryDirectory() as scratch, closing(campaign), suppress(KeyboardInterrupt):
        for number in range(options.first, options.first + options.count):
            chance = random.Random(f"{options.seed} {number}")
            original, text = mutator.mutant(chance)
            # It stays behind after a crash.
            (options.out / "current.mlir").write_bytes(text)
            campaign.try_mutant(number, original, text, chance, Path(scratch))
            if number % 1000 == 0:
                print(f"{number:,}", end="\r", file=sys.stderr, flush=True)
        (options.out / "current.mlir").unlink(missing_ok=True)
    print(f"{sum(map(len, groups)):,} texts; {sum(os.times()[:4]):.0f} s of CPU, with the server's")
    for stage, outcomes in campaign.outcomes.items():
        listed = "; ".join(f"{times:,} {outcome}" for outcome, times in sorted(outcomes.items()))
        print(f"{stage:8}{outcomes.total():8,} in {campaign.seconds[stage]:4.0f} s: {listed}")
    for kind, times in campaign.failures.most_common():
        print(f"{times:6} {kind}")
    return bool(campaign.failures)


if __name__ == "__main__":
    sys.exit(main())
