"""Leaves out of a run the ops that only make the data that is stored. They decide no address and no branch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Listener, Step
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType, FloatType, Type, VectorType, element_of, is_scalar
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes

STORED_OPERANDS = ("value", "vector")
_CONTROL = Trait.LOOP | Trait.BRANCH | Trait.SCOPE
_ACROSS_THREADS = Trait.CROSS_THREAD | Trait.COLLECTIVE
_ON_MEMORY = Trait.READS | Trait.WRITES


def is_followed(op: Operation) -> bool:
    """Whether the op only runs its regions, and passes values into and out of them."""
    return op.has_any_trait(_CONTROL)


def _is_numbers(type_: Type) -> bool:
    return is_scalar(type_) or isinstance(type_, VectorType) or (isinstance(type_, DialectType) and bool(type_.plain))


def _is_float_function(chunk: Chunk, op: Operation) -> bool:
    """Whether it calls a library, which floats alone lead to no memory."""
    types = [use.type for use in op.uses()] + [value.type for value in op.results]
    if not is_direct_call(op) or not all(isinstance(element_of(each), FloatType) for each in types):
        return False
    callee = chunk.lookup(op, op["callee"])
    return callee is not None and not callee.region("body")


def _only_computes(chunk: Chunk, op: Operation) -> bool:
    if op.regions or op.broken or not op.results or not all(_is_numbers(value.type) for value in op.results):
        return False
    if op.has_any_trait(_ACROSS_THREADS):
        return not op.has_any_trait(_ON_MEMORY)
    return op.has_trait(Trait.PURE) or (op.has_trait(Trait.CALL) and _is_float_function(chunk, op))


def _cannot_decide(use: Use) -> bool:
    """What chooses a way or counts trips is an integer."""
    return isinstance(use.type, FloatType | VectorType | DialectType)


class _Needs:
    """Follows back what the ops with an effect need. Any value that is passed on may become any of its type."""

    def __init__(self, chunk: Chunk, kernel: Operation) -> None:
        self._chunk = chunk
        self.computing: list[Operation] = []
        self._pending: list[Use] = []
        self._stored: list[Use] = []
        self._passed: defaultdict[Type, list[Use]] = defaultdict(list)
        self._reads_back = False
        self._visit(list(kernel.children()))

    def _visit(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            if _only_computes(self._chunk, op):
                self.computing.append(op)
            elif is_followed(op) or (op.row and op.row.terminator and not op.regions):
                for use in op.uses():
                    (self._passed[use.type] if _cannot_decide(use) else self._pending).append(use)
                self._visit(list(op.children()))
            elif op.has_trait(Trait.WRITES) and not op.results and not op.regions and not op.has_trait(Trait.ATOMIC):
                for group, uses in op.operands.items():
                    (self._stored if group in STORED_OPERANDS else self._pending).extend(uses)
            else:
                self._pending += (use for inner in op.walk() for use in inner.uses())
                self._reads_back |= op.has_trait(Trait.CALL) or bool(op.regions and op.kind != "vector.mask")

    def values(self) -> Iterator[Value]:
        pending, stored, seen = self._pending, self._stored, set[Value]()
        if self._reads_back:
            pending += stored
        for use in pending:
            if (value := use.value) is None or value in seen:
                continue
            seen.add(value)
            yield value
            if value.op is None or is_followed(value.op):
                pending += self._passed.pop(value.type, ())
            else:
                pending += value.op.uses()
                if value.op.may_read and _is_numbers(value.type):
                    pending += stored
                    stored.clear()


def payload_of(chunk: Chunk, kernel: Operation) -> set[Operation]:
    needs = _Needs(chunk, kernel)
    return set(needs.computing) - {value.op for value in needs.values()}


class WithoutPayload(Listener):
    """Those ops give zeros."""

    def __init__(self, payload: set[Operation]) -> None:
        self._payload = payload
        self._zeros: dict[Type, Lanes] = {}

    def _zero(self, op: Operation, type_: Type) -> Lanes:
        if (zero := self._zeros.get(type_)) is None:
            zero = self._zeros[type_] = Lanes(np.zeros(Site(op, self.machine).shape(type_), format_of(type_).dtype))
        return zero

    def replace_step(self, op: Operation) -> Step | None:
        if op not in self._payload:
            return None
        try:
            zeros: Frame = {value: self._zero(op, value.type) for value in op.results}
        except Fault:
            return None
        return lambda frame: frame.update(zeros)
