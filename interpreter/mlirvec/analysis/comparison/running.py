"""Runs one version on one input, and keeps all that can be seen of the run."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mlirvec.analysis.comparison.code import ops_of
from mlirvec.analysis.comparison.inputs import Input
from mlirvec.analysis.comparison.interfaces import Convention, Interface
from mlirvec.analysis.comparison.passing import Passing
from mlirvec.analysis.comparison.unknowns import Effect, Unknowns, unknowns_of
from mlirvec.analysis.comparison.watching import Coverage, Writers
from mlirvec.dialects.llvm.types import is_pointer
from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.memory import MemRef, is_freed
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.entry import Entry, run
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.types import I8, MemRefType, ShapedType, Type, is_scalar
from mlirvec.numerics.faults import CannotRun, Fault, Interrupted
from mlirvec.numerics.formats import dtype_of, scalar_of
from mlirvec.numerics.lanes import Lanes, Shape, Struct

# What a run costs besides its steps, in steps.
_COST_OF_AN_OP, _LANES_FOR_A_STEP, _COST_OF_A_DEALT_LANE = 10, 30, 2


@dataclass(slots=True)
class Output:
    kind: Literal["result", "argument", "gaps", "global"]
    value: Lanes | str
    """Text stands for what has no lanes, such as a function or freed memory."""
    type: Type
    is_written: bool = True
    memory: MemRef | None = None
    source: Value | None = None
    """The value that was returned."""


@dataclass(slots=True)
class Run:
    coverage: Coverage
    stop: Fault | None = None
    broken_promise: Fault | None = None
    outputs: dict[str, Output] = field(default_factory=dict)
    printed: str = ""
    printers: list[tuple[int, Operation | None]] = field(default_factory=list)
    """Where in the text each op's part ends. Only a traced run has these, and the writers."""
    writers: Writers | None = None
    effects: Sequence[Effect] = ()
    unknowns: Collection[str] = ()
    steps: int = 0
    cost: int = 0
    """About how many steps would take as long as the whole run did."""


def _flattened(name: str, output: Output, value: Any) -> Iterator[tuple[str, Output]]:
    if is_pointer(output.type):
        raise CannotRun(f"{name} is a bare pointer, and what it points to is not known")
    if isinstance(value, Struct):
        for number, (part, type_) in enumerate(zip(value.parts, value.types, strict=True)):
            yield from _flattened(f"member {number} of {name}", replace(output, type=type_), part)
    elif isinstance(value, MemRef):
        yield name, replace(output, value="freed" if is_freed(value) else value.read_all(), memory=value)
    elif isinstance(value, Lanes | Operation):
        yield name, replace(output, value=value if isinstance(value, Lanes) else f"@{value['sym_name']}")
    else:
        raise CannotRun(f"values of type {output.type} cannot be compared")


def _global(definition: Operation, memory: MemRef) -> Output:
    """One of the `llvm` dialect is bytes, which are seen as its scalars if it has only one kind."""
    if (type_ := definition.properties.get("type")) is None:
        type_ = scalar if is_scalar(scalar := scalar_of(definition["global_type"])) else I8
        buffer = memory.buffer.viewed(dtype_of(type_), 0)
        memory = MemRef(buffer, 0, (buffer.length,), (1,))
    return Output("global", memory.read_all(), type_, memory=memory)


class Version:
    def __init__(self, entry: Entry, settings: RunSettings) -> None:
        self.entry, self.settings = entry, settings
        self.runs: dict[Input, Run] = {}
        """Those that a later comparison may take over."""

    @cached_property
    def ops(self) -> list[Operation]:
        return ops_of(self.entry)

    @cached_property
    def unknowns(self) -> dict[Operation, str]:
        return unknowns_of(self.entry, self.ops)

    def site(self, vscale: int) -> Site:
        return self.entry.start(replace(self.settings, vscale=vscale), str)

    def defines(self, name: str) -> bool:
        return self.entry.chunk.lookup(self.entry.function, name.removeprefix("@")) is not None

    def initial_global(self, name: str) -> Output:
        """What a global that the function uses holds before any run."""
        symbol, machine = name.removeprefix("@"), self.site(1).machine
        user = next(op for op in self.ops if op.row and op.properties.get(op.row.symbol) == symbol)
        step_of(Site(user, machine))({})
        return next(_global(*each) for each in machine.globals.items() if symbol_name(each[0]) == symbol)


@dataclass(frozen=True, slots=True)
class Side:
    """A version as one of a pair."""

    version: Version
    interface: Interface
    convention: Convention
    shared_unknowns: Collection[str]

    def _output_shapes(self, site: Site, other: Run | None) -> Iterator[Shape]:
        for number, (type_, result) in enumerate(zip(self.interface.results, self.convention.results, strict=True)):
            if result.among == "arguments" and result.place >= len(self.interface.parameters):
                known = other.outputs[f"result {number}"].value if other else None
                if not isinstance(known, Lanes) and not (isinstance(type_, ShapedType) and type_.is_static):
                    raise CannotRun(f"the size of result {number} is not known; give the other version first")
                assert isinstance(type_, ShapedType)
                yield known.shape if isinstance(known, Lanes) else site.shape(type_) + site.shape(type_.element)

    def _outputs(
        self, site: Site, passing: Passing, returned: Sequence[Any], last: Operation | None
    ) -> Iterator[tuple[str, Output]]:
        for number, (type_, result) in enumerate(zip(self.interface.results, self.convention.results, strict=True)):
            uses = last.uses() if last and result.among != "arguments" else []
            source = uses[result.place if result.among == "results" else 0].value if uses else None
            output = Output("result", "", type_, source=source)
            yield from _flattened(f"result {number}", output, passing.result(result, type_, returned))
        for place, parameter in enumerate(self.interface.parameters):
            # A tensor's buffer is the callee's to overwrite.
            if isinstance(parameter.type, MemRefType) and (memory := passing.memories.get(place)):
                output = Output("argument", "", parameter.type, memory.buffer.allocation.is_written)
                yield from _flattened(parameter.name, output, memory)
                if parameter.layout:
                    whole = MemRef(memory.buffer, 0, (memory.buffer.length,), (1,))
                    yield from _flattened(f"the buffer of {parameter.name}", replace(output, kind="gaps"), whole)
        for definition, memory in site.machine.globals.items():
            if not memory.buffer.allocation.is_constant:
                yield f"@{symbol_name(definition)}", _global(definition, memory)

    def run(self, given: Input, max_steps: int, other: Run | None = None, is_traced: bool = False) -> Run:
        """`other` is the first version's run, which tells the sizes of the results."""
        version, text, outcome = self.version, io.StringIO(), Run(Coverage())
        unknowns = Unknowns(version.unknowns, self.shared_unknowns, given.seed)

        def write(part: str) -> None:
            text.write(part)
            if is_traced:
                outcome.printers.append((text.tell(), site.machine.heap.monitor.op))

        def count(steps: int, _: Operation) -> None:
            outcome.steps = steps

        settings = replace(version.settings, vscale=given.vscale, max_steps=max_steps)
        site = version.entry.start(settings, write, [unknowns, outcome.coverage], count)
        try:
            with np.errstate(all="ignore"):
                passing = Passing(site, self.interface, self.convention, given, list(self._output_shapes(site, other)))
                if is_traced:
                    outcome.writers = Writers()
                    site.machine.heap.monitor.observers.append(outcome.writers)
                returned = run(site, passing.arguments)
                outcome.outputs = dict(self._outputs(site, passing, returned, outcome.coverage.returned))
        except Interrupted:
            raise KeyboardInterrupt from None
        except Fault as fault:
            outcome.stop = fault.with_traceback(None)
        outcome.printed, outcome.effects, outcome.unknowns = text.getvalue(), unknowns.effects, unknowns.used
        outcome.broken_promise = site.machine.broken_promise
        outcome.steps = max(outcome.steps, outcome.coverage.ops_run)
        for_lanes = given.lanes * _COST_OF_A_DEALT_LANE if version.entry.dispatch else given.lanes // _LANES_FOR_A_STEP
        outcome.cost = outcome.steps + _COST_OF_AN_OP * len(version.ops) + for_lanes
        return outcome
