"""What a partial run passes to each function, in the first call that passes it anything known."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.lanes import Lanes

Arguments = Sequence[Lanes | MemRef | None]
"""A function's arguments, with None for each that is not known."""


class SearchEnded(Exception):
    pass


@dataclass(eq=False, slots=True)
class FirstCalls:
    arguments: dict[Operation, Arguments | None] = field(default_factory=dict)
    """By the callee. None if they were too large to keep."""
    is_complete: bool = False
    """Whether the run went past all calls."""

    def settles(self, callee: Operation) -> bool:
        return self.arguments[callee] is not None if callee in self.arguments else self.is_complete

    def passed_to(self, callee: Operation) -> Arguments | None:
        """A copy, which a run may change."""
        return copy.deepcopy(self.arguments.get(callee))


def _last_call(function: Operation) -> Operation | None:
    """The call that runs once, after all the function's others."""
    calls = [op for op in function.walk() if op.has_trait(Trait.CALL)]
    return calls[-1] if calls and calls[-1].parent is function and len(function.regions[0].blocks) == 1 else None


def _bytes_of(value: Lanes | MemRef | None) -> int:
    return value.buffer.allocation.size if isinstance(value, MemRef) else value.data.nbytes if value else 0


class CallRecorder:
    """Goes as far past the call that is sought as it took to get there, so that few runs serve all callees."""

    def __init__(self, caller: Operation, sought: Operation, most_bytes: int) -> None:
        self.found = FirstCalls()
        self._sought, self._last, self._room = sought, _last_call(caller), most_bytes
        self._calls_to_go = 0

    def record(self, call: Operation, callee: Operation, arguments: Arguments, depth: int) -> None:
        """Before the call runs. Raises `SearchEnded` if the run need not go on."""
        found = self.found.arguments
        if callee not in found and any(each is not None for each in arguments):
            self._room -= sum(map(_bytes_of, arguments))
            found[callee] = _kept(arguments) if self._room >= 0 or callee is self._sought else None
        self._calls_to_go += -1 if self._sought in found else 1
        self.found.is_complete = call is self._last and depth == 1
        if self.found.is_complete or self._calls_to_go < 0:
            raise SearchEnded


def _kept(arguments: Arguments) -> Arguments:
    """A copy, since the run goes on, and leaving the callers ends their allocas."""
    copies = copy.deepcopy(arguments)
    for memory in (each for each in copies if isinstance(each, MemRef)):
        memory.buffer.allocation.kind = memory.buffer.allocation.kind.replace("global", "argument")
    return copies
