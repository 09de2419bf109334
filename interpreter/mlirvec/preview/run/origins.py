"""Which values of a kernel a run on sample inputs cannot vouch for."""

from collections.abc import Container, Iterable
from enum import IntFlag, auto

from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, IntegerType, MemRefType
from mlirvec.preview.run.payload import STORED_OPERANDS, is_followed

_DATA_OPERANDS = (*STORED_OPERANDS, "pass_thru", "padding")


class Origin(IntFlag):
    """What a value may depend on, apart from the text and the thread's number."""

    NONE = 0
    LAUNCH = auto()
    """The block's place, or the sizes of the launch."""
    SAMPLE = auto()
    """An integer argument, or a dynamic size."""
    DATA = auto()
    """What memory holds, or an op that is not followed."""


def _is_integer(value: Value) -> bool:
    return value.type == INDEX or isinstance(value.type, IntegerType)


def _is_sampled(parameter: Value) -> bool:
    type_ = parameter.type
    return (
        (not type_.is_static or "?" in str(type_.layout)) if isinstance(type_, MemRefType) else _is_integer(parameter)
    )


class Origins:
    def __init__(
        self, kernel: Operation, payload: Container[Operation], parameters: Iterable[Value], has_push_constants: bool
    ) -> None:
        self._found: dict[Value | None, Origin] = {each: Origin.SAMPLE for each in parameters if _is_sampled(each)}
        """Only the values that have an origin."""
        self._has_push_constants = has_push_constants
        ops = [op for op in kernel.walk() if op is not kernel and op not in payload]
        self._inside = set(ops)
        if kernel.kind == "gpu.launch":
            arguments = kernel.regions[0].blocks[0].arguments
            self._found |= {each: Origin.LAUNCH for each in arguments[:3] + arguments[6:] if _is_integer(each)}
        self._jumps = [op for op in ops if op.successors]
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for op in ops:
                self._visit(op)

    def _of(self, uses: Iterable[Use]) -> Origin:
        found = Origin.NONE
        for use in uses:
            if (origin := self._found.get(use.value)) is not None and origin is not found:
                found |= origin
        return found

    def _add(self, value: Value, origin: Origin) -> None:
        before = self._found.get(value, Origin.NONE)
        if origin is not Origin.NONE and origin is not before and origin not in before:
            self._found[value] = before | origin
            self._has_changed = True

    def _pass_on(self, uses: list[Use], values: Iterable[Value]) -> None:
        """Any of the uses may become any value of its type."""
        doubtful = [use for use in uses if use.value in self._found]
        for value in values if doubtful else ():
            self._add(value, self._of(use for use in doubtful if use.value and use.value.type == value.type))

    def _visit(self, op: Operation) -> None:
        if op.successors:
            self._pass_on(op.uses(), (value for each in op.successors if each.block for value in each.block.arguments))
            return
        origin = self._of(op.uses())
        if op.regions:
            # The upper bound says how many trips there are, not what is done in one.
            uses = [use for name, group in op.operands.items() if name != "upper" for use in group]
            uses += (use for each in op.children() if each.row and each.row.terminator for use in each.uses())
            self._pass_on(uses, op.defined_values())
        elif not op.uses() and not op.has_trait(Trait.CONSTANT) and not op.has_trait(Trait.THREAD_ID):
            may_be_pushed = self._has_push_constants and op.has_trait(Trait.UNIFORM)
            origin = (
                (Origin.SAMPLE if may_be_pushed else Origin.LAUNCH) if any(map(_is_integer, op.results)) else origin
            )
        for result in op.results:
            is_read = op.may_read and not is_followed(op) and not isinstance(result.type, MemRefType)
            self._add(result, origin | Origin.DATA if is_read else origin)

    def of_addresses(self, op: Operation) -> Origin:
        """What the addresses of an access depend on. Callees are not followed."""
        if op not in self._inside:
            return Origin.DATA
        return self._of(use for name, group in op.operands.items() if name not in _DATA_OPERANDS for use in group)

    def of_control(self, op: Operation) -> Origin:
        """What decides which threads get to the op, and how often."""
        around = [each for each in op.ancestors() if each in self._inside]
        deciding = [use for each in around + self._jumps for use in each.uses()]
        # A loop without bounds ends when a terminator says so.
        loops = (each for each in around if each.has_trait(Trait.LOOP) and not each.has_trait(Trait.COUNTED))
        deciding += (
            use for each in loops for end in each.children() if end.row and end.row.terminator for use in end.uses()
        )
        return self._of(use for use in deciding if use.value and _is_integer(use.value))
