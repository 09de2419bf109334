"""What a file says of a kernel that no op in it launches: its buffers, its constants and the sizes of its launch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from mlirvec.dialects.shared.kernels import bare_pointers, known_size
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import MemRefType, Type

T = TypeVar("T")
Number = int | Value
"""A value stands for the number that it has once the push constants are known."""
Trips = tuple[Number, Number, Number]
"""A loop's lower bound, upper bound and step."""


@dataclass(frozen=True, slots=True)
class Stated(Generic[T]):
    value: T
    source: str
    """Where it comes from, as words that follow the value in a sentence."""


@dataclass(frozen=True, slots=True)
class Window:
    """The part of a binding that one op views."""

    type: MemRefType
    offset: Number
    """In bytes."""
    sizes: Sequence[Value]
    """For each `?` of the shape."""
    is_open: bool = False
    """Whether the view is only a pointer to the first of any number of elements."""


@dataclass(frozen=True, slots=True)
class Binding:
    windows: Sequence[Window]
    parameter: Value | None = None
    """Set if the function takes the binding as an argument."""
    promises: str = ""
    """The attributes that the compiler gives its pointer in LLVM IR."""


@dataclass(frozen=True, slots=True)
class Constant:
    type: Type
    parameter: Value | None = None


@dataclass(frozen=True, slots=True)
class GridFormula:
    axes: Sequence[Sequence[Trips]]
    """The blocks along each of x, y and z are as many as the trips of this nest of loops."""
    inputs: Mapping[Value, Value] = field(default_factory=dict)
    """For the arguments of a region outside the kernel that computes the grid, the kernel's values that they equal."""

    @staticmethod
    def of(sizes: Sequence[Number], inputs: Mapping[Value, Value] | None = None) -> "GridFormula":
        return GridFormula([[(0, size, 1)] for size in sizes], inputs or {})


@dataclass(frozen=True, slots=True)
class Swizzle:
    """Swaps the runs of elements in each row of a buffer, by an exclusive or with the row's number."""

    row: int
    run: int
    period: int
    """After how many elements that number goes up."""

    def swapped(self, place: Any) -> Any:
        """Takes a number, or an array of them."""
        column = place % self.row // self.run
        return place + ((column ^ (place // self.period % (self.row // self.run))) - column) * self.run


@dataclass(frozen=True, slots=True)
class Dispatch:
    function: Operation
    runs_per: Literal["grid", "block", "thread"] = "thread"
    """What the body describes. Before its work is dealt out, it runs once for the whole grid, or for each block."""
    grids: Sequence[Stated[GridFormula]] = ()
    """The first that can be computed counts."""
    block: Stated[tuple[int, ...]] | None = None
    wave_size: int | None = None
    target: str | None = None
    bindings: Sequence[Binding] = ()
    """By their numbers."""
    constants: Sequence[Constant] = ()
    swizzles: Mapping[Operation, Swizzle] = field(default_factory=dict)
    """For each copy to LDS that swizzles already, while the ops that read there do not yet."""
    obstacle: tuple[Operation, str] | None = None
    """An op that keeps the dispatch from running or being lowered, and a sentence that says why."""

    @property
    def has_interface(self) -> bool:
        """Whether the user's arguments are bindings and push constants, and not the function's parameters."""
        return bool(self.bindings or self.constants)

    def call_arguments(self, given: Sequence[T]) -> list[T]:
        """Picks those that the function takes as parameters from all bindings and then constants, in its own order."""
        slots = [each.parameter for each in self.bindings] + [each.parameter for each in self.constants]
        by_parameter = dict(zip(slots, given, strict=False))
        return [by_parameter[each] for each in self.function.regions[0].blocks[0].arguments] if slots else list(given)


def bare_kernel(function: Operation) -> Dispatch:
    """With only what upstream's attributes say. The pointers that a lowered kernel takes are its bindings."""
    grid, block = (known_size(function, of) or () for of in ("grid", "block"))
    pointers = bare_pointers(function)
    others = [each for each in function.regions[0].blocks[0].arguments if each not in pointers] if pointers else []
    return Dispatch(
        function,
        bindings=[Binding([], each) for each in pointers],
        constants=[Constant(each.type, each) for each in others],
        grids=[Stated(GridFormula.of(grid), "from known_grid_size")] if len(grid) == 3 else [],
        block=Stated(block, "from known_block_size") if len(block) == 3 else None,
    )
