"""Ops and callees that neither version defines, as unknown but repeatable functions of their operands."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirvec.analysis.comparison.code import callee_of
from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.arrays import as_argument, expected_shape
from mlirvec.interpreter.launch.forms import each_alone
from mlirvec.interpreter.launch.varying import within
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import INDEX, UNKNOWN, ShapedType, Type
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Lanes

_CLOCKS = ("@rtclock", "@nanoTime")
_NO_MEANING = re.compile(rb"%[\w$.#:-]*\w|\bloc\(.*|\s")
_DYNAMIC_SIZE = 8


@dataclass(frozen=True, slots=True)
class Effect:
    """A call, or an op without results, whose operands the outside world sees."""

    name: str
    op: Operation
    operands: list[tuple[Lanes, Type]]


def name_of(op: Operation) -> str:
    return f"@{op['callee']}" if is_direct_call(op) else op.name


def _kind(type_: Type) -> str:
    """The same for a tensor and the memref that it became."""
    return f"{getattr(type_, 'rank', '')}{'i64' if scalar_of(type_) == INDEX else scalar_of(type_)}"


def unknowns_of(entry: Entry, ops: Sequence[Operation]) -> dict[Operation, str]:
    """Each op that may need a meaning made up, with a key that is equal for ops that mean the same."""
    found = {}
    for op in (op for op in ops if not (op.broken or op.regions or op.successors)):
        if is_direct_call(op) and not ((callee := callee_of(entry, op)) and callee.region("body")):
            found[op] = f"{name_of(op)} {[_kind(use.type) for use in op.uses()]}"
        elif not op.row and op.generic:
            found[op] = f"{op.name} {sorted((name, str(each.value)) for name, each in op.attributes.items())}"
        elif not op.row:
            start, end = entry.chunk.locate(op, (op.name_span[0], op.span[1]))
            found[op] = _NO_MEANING.sub(b"", entry.program.source.text[start:end]).decode(errors="replace")
    return found


def _type_of(value: Value) -> Type:
    """That of a foreign op's result may be known only from its uses."""
    return next((type_ for type_ in (value.type, *(use.type for use in value.uses)) if type_ != UNKNOWN), UNKNOWN)


class Unknowns(Listener):
    def __init__(self, keys: Mapping[Operation, str], shared: Collection[str], seed: int) -> None:
        """Only an op whose key both versions have gets a meaning."""
        self._keys, self._shared, self._seed = keys, shared, seed
        self.used: set[str] = set()
        self.effects: list[Effect] = []

    def _result(self, site: Site, type_: Type, generator: np.random.Generator, is_poison: bool) -> Any:
        if type_ == UNKNOWN:
            return Lanes(generator.integers(1 << 62))
        stored, expected = format_of(type_), expected_shape(site, type_)
        sizes = [_DYNAMIC_SIZE if size is None else size for size in ([None] if expected is None else expected)]
        shape = site.machine.heap.check_size(sizes)
        # Small numbers are valid as positions and bounds more often, and add up exactly.
        is_small = scalar_of(type_) == INDEX or (not isinstance(type_, ShapedType) and self._seed % 2)
        numbers = generator.integers(0, _DYNAMIC_SIZE, shape) if is_small else generator.integers(-30, 31, shape)
        data = stored.round(numbers / 2) if isinstance(stored, FloatFormat) else stored.wrap(numbers)
        value = Lanes(np.asarray(data))
        with site.machine.heap.monitor.unobserved():
            return as_argument(site, value.poisoned(np.full(shape, is_poison)), type_)

    def _evaluate(self, site: Site, operands: Sequence[Any]) -> list[Any]:
        op, digest = site.op, hashlib.sha256(f"{self._seed} {self._keys[site.op]}".encode(errors="replace"))
        if not all(isinstance(each, Lanes | MemRef) for each in operands):
            raise CannotRun(f"{name_of(op)} cannot be evaluated")
        # What the op really reads is not known, so this is no access that could race.
        with site.machine.heap.monitor.unobserved():
            values = [contents(each) for each in operands]
        for value in values:
            data = np.asarray(value.data)
            numbers = data if data.dtype.kind in "iO" else widened(data)
            digest.update(repr((value.shape, numbers.tolist())).encode())
        self.used.add(name_of(op))
        types = [_type_of(use.value) if use.value else use.type for use in op.uses()]
        if is_direct_call(op) or not op.results:
            self.effects.append(Effect(name_of(op), op, list(zip(values, types, strict=True))))
        generator = np.random.default_rng(list(digest.digest()))
        is_poison = any(value.poison is not None for value in values)
        return [self._result(site, _type_of(result), generator, is_poison) for result in op.results]

    def wrap_step(self, op: Operation, step: Step) -> Step:
        if self._keys.get(op) not in self._shared:
            return step
        site, machine = Site(op, self.machine), self.machine

        def made_up(frame: Frame) -> None:
            try:
                step(frame)
            except CannotRun:
                operands = [frame[use.value] for use in op.uses()]
                if machine.threads:
                    evaluate = each_alone(site, lambda given: self._evaluate(site, given))
                    results = evaluate(within(operands, machine.threads))
                else:
                    results = self._evaluate(site, operands)
                frame.update(zip(op.results, results or (), strict=True))

        def timeless(frame: Frame) -> None:
            step(frame)
            for result in op.results:
                frame[result] = frame[result].poisoned(True, machine.heap.monitor.cause("made"))

        return timeless if name_of(op) in _CLOCKS and not machine.threads else made_up
