"""What `vector-eval` shows on standard error while a program runs."""

import argparse
import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.cli.progress import Progress
from mlirvec.cli.report import place
from mlirvec.cli.status import Refusal
from mlirvec.ide.terminal import printable
from mlirvec.interpreter.core.machine import Machine
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.printing import summary
from mlirvec.interpreter.launch.varying import varying_among, within
from mlirvec.ir.operations import Block, Operation, Value
from mlirvec.ir.schema.traits import Trait

_TRACED_LANES = 64
_SOURCE_WIDTH = 72
_QUIET_SECONDS = 1.0


def _nothing(frame: Frame) -> None:
    pass


def _names_of(value: Value) -> set[str]:
    """`%r` also stands for `%r#1`."""
    return {value.name, value.name.partition("#")[0]}


class Tracer(Listener):
    def __init__(self, entry: Entry, options: argparse.Namespace) -> None:
        self._entry, self._options, self._as_hex = entry, options, options.hex
        self._trips = [0]
        """Of each loop that is running, after one for what is outside all."""
        if options.trace_value:
            ops = (op for definition in entry.chunk.definitions for op in definition.walk())
            names = {name for op in ops for value in op.defined_values() for name in _names_of(value)}
            if unknown := sorted(options.trace_value - names):
                raise Refusal(options.file, printable(f"--trace-value names {unknown[0]}, which is not defined"))

    def _tracing(self, op: Operation, values: list[Value]) -> Step:
        source, options = self._entry.program.source, self._options
        if options.trace_value and not (values := [v for v in values if _names_of(v) & options.trace_value]):
            return _nothing
        offset = self._entry.chunk.locate(op, values[0].span)[0]
        number = source.origin("", offset)[1]
        if number + 1 not in options.trace_line:
            return _nothing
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
            if self._trips[-1] not in options.trace_trip or not (rows := self._rows()):
                return
            sys.stdout.flush()
            if not threads or (len(threads) > 1 and not any(varying_among(found))):
                show(found)
                return
            for row in rows:
                show(within(found, threads.one(row)), f" in {threads.name(row)}")

        return trace

    def _rows(self) -> Sequence[int]:
        """Of the running threads that are wanted. The host counts as one, unless threads are asked for."""
        threads, numbers, blocks = self.machine.threads, self._options.trace_thread, self._options.trace_block
        if not (numbers or blocks):
            return range(len(threads) if threads else 1)
        if not threads:
            return ()
        pairs = zip(threads.number.tolist(), (threads.batch.first_block + threads.block_index).tolist(), strict=True)
        return [row for row, (number, block) in enumerate(pairs) if number in numbers and block in blocks]

    def _looping(self, step: Step) -> Step:
        def loop(frame: Frame) -> None:
            self._trips.append(0)
            step(frame)
            self._trips.pop()

        return loop

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if op.has_trait(Trait.LOOP):
            step = self._looping(step)
        if not op.results:
            return step
        trace = self._tracing(op, op.results)

        def traced(frame: Frame) -> None:
            step(frame)
            trace(frame)

        return traced

    def wrap_block(self, block: Block, run: Step) -> Step:
        owner = block.region.op
        starts_trip = owner.has_trait(Trait.LOOP) and block is owner.regions[0].blocks[0]
        trace = self._tracing(owner, block.arguments) if block.arguments else _nothing

        def traced(frame: Frame) -> Any:
            self._trips[-1] += starts_trip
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
