"""The values that follow from constants, worked out for a function when it is first asked about."""

from mlirvec.interpreter.partial import Observation, constant_values
from mlirvec.ir.chunks import Chunk
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import UNKNOWN

_FUNCTIONS = ("func.func", "gpu.func")


class Values:
    """For one program, since a value may depend on callees and globals anywhere in its chunk."""

    def __init__(self, vscale: int | None = None) -> None:
        self.vscale = vscale
        self._by_function: dict[Operation, dict[Value, Observation]] = {}

    def of(self, chunk: Chunk, value: Value) -> Observation | None:
        owner = value.block.region.op if value.block else None
        function = next((op for op in (owner, *owner.ancestors()) if op.kind in _FUNCTIONS), None) if owner else None
        if function is None or value.type == UNKNOWN:
            return None
        if function not in self._by_function:
            self._by_function[function] = constant_values(chunk, function, self.vscale)
        return self._by_function[function].get(value)
