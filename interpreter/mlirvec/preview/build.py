"""From functions of a program to their preview."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mlirvec.amdgpu.isa.explain import explain
from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS
from mlirvec.analysis.uniformity import divergence
from mlirvec.backend.compiler import BackEndFailure, Compiled, Compiler
from mlirvec.base.wording import count
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.lowering.module import Function, Lowered, Options, lower, lowerable_functions
from mlirvec.lowering.wave.plan import Plan
from mlirvec.preview.advice import advise
from mlirvec.preview.listing import Listing, Statement
from mlirvec.preview.optimised_ir import Module
from mlirvec.preview.ranking import ranked
from mlirvec.preview.records import FunctionPreview, Instruction, Place, Preview, Remark, Uniformity
from mlirvec.preview.resources import read_resources
from mlirvec.preview.run.sampling import Run, sample_run
from mlirvec.preview.subject import Subject
from mlirvec.preview.work import summarise

# How long the search for the functions at fault may go on.
_MOST_TIMEOUTS = 3
_UNIFORM = "it is the same in all active lanes, so scalar registers can hold it"

Selection = Sequence[tuple[Chunk, Operation]]


@dataclass(frozen=True)
class Part:
    """Holds the lowered functions of one chunk."""

    chunk: Chunk
    lowered: Lowered

    @cached_property
    def places(self) -> dict[Operation, Place]:
        return {op: place for place, op in self.lowered.ops.items()}

    @cached_property
    def notes(self) -> dict[Operation, list[str]]:
        found: dict[Operation, list[str]] = {}
        for note in self.lowered.notes:
            found.setdefault(note.op, []).append(note.message)
        return found


@dataclass(frozen=True, slots=True)
class _Study:
    """What is found out about a function without its assembly."""

    run: Run | None
    values: tuple[Uniformity, ...]


def select_functions(
    program: Program, name: str | None = None, offset: int | None = None
) -> list[tuple[Chunk, Operation]]:
    """Gives all functions that have a body, or those of a name, or the one around an offset."""
    found = [(chunk, op) for chunk in program.chunks for op in lowerable_functions(chunk)]
    if name is not None:
        found = [(chunk, op) for chunk, op in found if symbol_name(op) == name.removeprefix("@")]
    if offset is not None:
        spans = (chunk.locate(op, op.span) for chunk, op in found)
        found = [each for each, (start, end) in zip(found, spans, strict=True) if start <= offset <= end][-1:]
    return found


def _faults_in_text(program: Program, chunk: Chunk, function: Operation) -> list[Remark]:
    start, end = function.span
    return [
        Remark(found.code, "error", found.message, *chunk.line_and_column(program.source, function, found.span))
        for found in chunk.placed(function).unit.diagnostics
        if found.severity == "error" and start <= found.span[0] <= end
    ]


def lower_selection(program: Program, functions: Selection, options: Options) -> tuple[list[Part], list[Remark]]:
    """Lowers what can be lowered, and says why the rest cannot."""
    errors: list[Remark] = []
    sound: dict[Chunk, list[Operation]] = {}
    for chunk, function in functions:
        if faults := _faults_in_text(program, chunk, function):
            errors += faults
        else:
            sound.setdefault(chunk, []).append(function)
    parts = [Part(chunk, lower(program, chunk, ops, options)) for chunk, ops in sound.items()]
    for part in parts:
        for refusal in part.lowered.refusals:
            errors.append(
                Remark(
                    "cannot-lower", "error", refusal.message, *part.chunk.line_and_column(program.source, refusal.op)
                )
            )
    return parts, errors


class _Builder:
    def __init__(
        self,
        compiler: Compiler,
        program: Program,
        options: Options,
        is_cancelled: Callable[[], bool],
        is_thorough: bool,
    ) -> None:
        assert options.target
        self._compiler = compiler
        self._program = program
        self._options = options
        self._target = options.target
        self._is_cancelled = is_cancelled
        self._is_thorough = is_thorough
        self._studies: dict[Operation, _Study] = {}
        """Those that were made while LLVM was at work."""

    def _compile(self, parts: Sequence[Part]) -> Compiled:
        if not parts:
            return Compiled("", "", [])
        modules = [part.lowered.llvm for part in parts]
        return self._compiler.compile(modules, self._target, self._is_cancelled, self._studying(parts))

    def _studying(self, parts: Sequence[Part]) -> Iterator[None]:
        for part in parts:
            for function in (each for each in part.lowered.functions if each.op not in self._studies):
                self._studies[function.op] = self._study(part, function)
                yield

    def _study(self, part: Part, function: Function) -> _Study:
        run = None
        if function.is_kernel and not (self._options.wave and _has_contraction(function.op)):
            entry = Entry(self._program, part.chunk, function.op)
            block = function.block or (self._target.wave_size, 1, 1)
            run = sample_run(entry, self._options, block, self._is_thorough, self._is_cancelled)
        return _Study(run, tuple(sorted(self._values(part.chunk, function), key=_position)))

    def _failure(self, chunk: Chunk, function: Operation, failure: BackEndFailure) -> Remark:
        message = f"there is no {self._target.name} code for this function: LLVM's back end {failure}"
        return Remark("back-end", "error", message, *chunk.line_and_column(self._program.source, function))

    def _compile_what_can_be(self, parts: list[Part]) -> tuple[list[Part], Compiled, list[Remark]]:
        """After a failure, each function is tried alone to find those at fault."""
        functions = [(part.chunk, function.op) for part in parts for function in part.lowered.functions]
        errors: list[Remark] = []
        try:
            return parts, self._compile(parts), errors
        except BackEndFailure as failure:
            if len(functions) == 1:
                return [], self._compile([]), [self._failure(*functions[0], failure)]
        survivors, deadline = [], time.monotonic() + _MOST_TIMEOUTS * self._compiler.timeout
        for number, function in enumerate(functions):
            if time.monotonic() > deadline:
                untried = (
                    f"has used up its time; from this one on, {count(len(functions) - number, 'function')} got no turn"
                )
                errors.append(self._failure(*function, BackEndFailure(untried)))
                break
            try:
                self._compile(lower_selection(self._program, [function], self._options)[0])
                survivors.append(function)
            except BackEndFailure as failure:
                errors.append(self._failure(*function, failure))
        parts = lower_selection(self._program, survivors, self._options)[0]
        try:
            return parts, self._compile(parts), errors
        except BackEndFailure as failure:
            return [], self._compile([]), [*errors, self._failure(*survivors[0], failure)]

    def _notes(self, part: Part, ops: Iterable[Operation]) -> list[Remark]:
        return [
            Remark("lowering", "info", message, *part.chunk.line_and_column(self._program.source, op))
            for op in ops
            for message in part.notes.get(op, ())
        ]

    def _values(self, chunk: Chunk, function: Function) -> Iterator[Uniformity]:
        op, plan = function.op, None
        if self._options.wave and _has_contraction(op):
            plan = Plan(op, self._target, self._options.row_major_matrices, is_signature_free=False)
        for value, origin in divergence(chunk, op, function.is_kernel).items():
            reason = None
            if plan and plan.spreads(value) is not None:
                reason = "the wave shares it, and each lane holds a fragment"
            elif origin:
                how = "which way a lane goes depends on" if origin.by_control else "it depends on"
                reason = f"{how} {origin.what} (line {chunk.line_and_column(self._program.source, origin.op)[0]})"
            if value.name:
                place = chunk.line_and_column(self._program.source, op, value.span)
                yield Uniformity(value.name, *place, reason is None, reason or _UNIFORM)

    def _function(
        self, part: Part, function: Function, symbol: str, listing: Listing, module: Module
    ) -> FunctionPreview:
        op, routine = function.op, listing.routines[symbol]
        place, resources = (
            part.chunk.line_and_column(self._program.source, op),
            read_resources(listing, symbol, self._target),
        )
        end = part.chunk.line_and_column(self._program.source, op, (op.span[1] - 1, op.span[1]))
        instructions = tuple(map(_instruction, routine.statements))
        ops = {part.places[each]: each for each in op.walk() if each in part.places}
        # And what was inlined.
        ops |= {at: part.lowered.ops[at] for _, _, at, _ in routine.statements if at and at in part.lowered.ops}
        definition, study = module.definitions[symbol], self._studies.pop(op, None) or self._study(part, function)
        # A contraction may also come from a callee.
        is_shared = self._options.wave and any(each.kind in CONTRACTIONS for each in ops.values())
        subject = Subject(
            place, function.is_kernel, ops, definition, routine, resources, self._target, self._options, self._program,
            part.chunk, None if is_shared else study.run,
        )  # fmt: skip
        advice = advise(subject) + self._notes(part, ops.values())
        return FunctionPreview(
            symbol_name(op) or function.symbol, symbol, function.is_kernel, place[0], end[0], instructions, resources,
            ranked(advice), study.values, summarise(subject) if function.is_kernel else None,
        )  # fmt: skip

    def _functions(self, parts: Sequence[Part], compiled: Compiled) -> Iterator[FunctionPreview]:
        listing, module = Listing(compiled.assembly), Module(compiled.llvm)
        unclaimed = set(listing.routines)
        for part, renamed in zip(parts, compiled.renamed, strict=True):
            # A callee has code of its own unless it was inlined.
            callees = [
                Function(op, name, is_kernel=False)
                for op in part.lowered.ops.values()
                if op.region("body") and (name := symbol_name(op))
            ]
            for function in part.lowered.functions + callees:
                if (symbol := renamed.get(function.symbol, function.symbol)) in unclaimed:
                    unclaimed.remove(symbol)
                    yield self._function(part, function, symbol, listing, module)

    def build(self, selection: Selection) -> Preview:
        parts, errors = lower_selection(self._program, selection, self._options)
        notes = [note for part in parts for note in self._notes(part, part.notes)]
        parts, compiled, failures = self._compile_what_can_be([part for part in parts if part.lowered.functions])
        functions = tuple(sorted(self._functions(parts, compiled), key=lambda function: function.line))
        placed = {(r.message, place) for function in functions for r in function.advice for place in r.places}
        dialects = {op.kind.partition(".")[0] for part in parts for op in part.lowered.ops.values()}
        model: Literal["thread", "wave"] = "wave" if self._options.wave else "thread"
        return Preview(
            self._target.name, self._target.wave_size, model, functions,
            tuple(sorted(errors + failures, key=_position)),
            tuple(note for note in notes if (note.message, _position(note)) not in placed),
            compiled.assembly, dialects <= {"llvm", "rocdl"} and bool(dialects),
        )  # fmt: skip


def _has_contraction(function: Operation) -> bool:
    return any(op.kind in CONTRACTIONS for op in function.walk())


def _instruction(statement: Statement) -> Instruction:
    line, column = statement.place or (None, None)
    return Instruction(statement.text, *explain(statement.text), line, column, statement.label)


def _position(record: Remark | Uniformity) -> Place:
    return record.line, record.column


def preview(
    compiler: Compiler,
    program: Program,
    functions: Selection,
    options: Options,
    is_cancelled: Callable[[], bool] = lambda: False,
    is_thorough: bool = False,
) -> Preview:
    """Lowers and compiles the functions. Failures go into its `errors`, but cancelling raises `Cancelled`.

    `is_thorough` gives the run of each kernel a larger budget than an editor can wait for after each edit.
    """
    return _Builder(compiler, program, options, is_cancelled, is_thorough).build(functions)
