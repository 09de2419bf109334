"""What `vector-eval` shows on standard error while a program runs."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

from mlirvec.cli.progress import Progress
from mlirvec.cli.report import place
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.printing import summary
from mlirvec.interpreter.launch.varying import varying_among, within
from mlirvec.ir.operations import Block, Operation, Value

_TRACED_LANES = 64
_SOURCE_WIDTH = 72
_QUIET_SECONDS = 1.0


class Tracer(Listener):
    def __init__(self, entry: Entry, as_hex: bool) -> None:
        self._entry = entry
        self._as_hex = as_hex

    def _tracing(self, op: Operation, values: list[Value]) -> Step:
        source = self._entry.program.source
        offset = self._entry.chunk.locate(op, values[0].span)[0]
        number = source.origin("", offset)[1]
        text = printable(source.line(source.line_of(offset)).strip()[: 4 * _SOURCE_WIDTH].decode(errors="replace"))
        text = text if len(text) <= _SOURCE_WIDTH else text[: _SOURCE_WIDTH - 1] + "…"

        def show(found: list[Any], who: str = "") -> None:
            pairs = zip(values, found, strict=True)
            shown = (
                f"{v.name or 'result'} = {summary(each, v.type, _TRACED_LANES, self._as_hex)}" for v, each in pairs
            )
            print(f"{number + 1:>5} | {text:<{_SOURCE_WIDTH}} | {'; '.join(shown)}{who}", file=sys.stderr)

        def trace(frame: Frame) -> None:
            """In a launch, values that differ between threads get a line for each."""
            found, threads = [frame[value] for value in values], self.machine.threads
            sys.stdout.flush()
            if not threads or (len(threads) > 1 and not any(varying_among(found))):
                show(found)
                return
            for row in range(len(threads)):
                show(within(found, threads.one(row)), f" in {threads.name(row)}")

        return trace

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if not op.results:
            return step
        trace = self._tracing(op, op.results)

        def traced(frame: Frame) -> None:
            step(frame)
            trace(frame)

        return traced

    def wrap_block(self, block: Block, run: Step) -> Step:
        if not block.arguments:
            return run
        trace = self._tracing(block.region.op, block.arguments)

        def traced(frame: Frame) -> Any:
            trace(frame)
            return run(frame)

        return traced


class StepCounter:
    """Shows the steps taken and the line that runs, once a run takes long enough to wonder."""

    def __init__(self, name: str, entry: Entry) -> None:
        self._name, self._entry = name, entry
        self._start = time.monotonic()
        self._progress = Progress(_QUIET_SECONDS)
        self._is_mid_line = False
        self.machine: Machine | None = None

    def show(self, steps: int, op: Operation) -> None:
        if self._progress.is_due and not self._is_mid_line:
            where = place(self._name, self._entry.program.source, self._entry.chunk.locate(op, op.name_span)[0])
            blocks = ""
            if threads := self.machine and self.machine.threads:
                blocks = f"{threads.batch.first_block:,} of {math.prod(threads.grid.blocks):,} blocks done, "
            self._progress.show(steps, f"steps in {time.monotonic() - self._start:.0f} s, {blocks}at {where}")

    def close(self) -> None:
        self._progress.close()

    def around(self, write: Callable[[str], object]) -> Callable[[str], None]:
        """Keeps the line out of the way of the program's own output."""
        shares_terminal = sys.stdout.isatty()

        def writing(text: str) -> None:
            self._progress.clear()
            self._is_mid_line = shares_terminal and not text.endswith("\n")
            write(text)

        return writing
