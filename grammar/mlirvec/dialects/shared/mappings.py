"""What the `mapping` of an `scf.forall` deals its trips to."""

import re
from dataclasses import dataclass

from mlirvec.base.compilers import MAPPINGS
from mlirvec.dialects.shared.dispatches import Number, Trips
from mlirvec.ir.attributes import ArrayAttribute, OpaqueAttribute
from mlirvec.ir.operations import Operation

_UNITS = {f"#gpu.{unit}": unit for unit in ("block", "warp", "thread", "lane")}
_PLACE = re.compile(r"<\s*(?:([xyz])(?:\s*:\s*(\d{1,3}))?|(?:linear_dim_)?(\d{1,3}))\s*>")


@dataclass(frozen=True, slots=True)
class LoopMapping:
    unit: str
    """`block`, `warp`, `thread` or `lane`."""
    axes: tuple[tuple[int, ...], ...]
    """For each of x, y and z the loops that count along it, the fastest first."""
    is_linear: bool
    """Whether all loops count along the units' numbers in place of x."""


def mapping_of(op: Operation) -> LoopMapping | None:
    """None for any other op, and for a loop whose mapping is absent, has a mask or is not known."""
    mapping = op.properties.get("mapping") if op.kind == "scf.forall" and not op.broken else None
    units, places = set(), []
    for loop, item in enumerate(mapping.items if isinstance(mapping, ArrayAttribute) else ()):
        if not isinstance(item, OpaqueAttribute) or not (place := _PLACE.fullmatch(item.body)):
            return None
        units.add((_UNITS.get(MAPPINGS.get(item.name, item.name)), not place[1]))
        places.append((int(place[2] or place[3] or 0), "xyz".index(place[1] or "x"), loop))
    unit, is_linear = units.pop() if len(units) == 1 else (None, False)
    axes = tuple(tuple(loop for _, along, loop in sorted(places) if along == axis) for axis in range(3))
    return LoopMapping(unit, axes, is_linear) if unit else None


def mixed_numbers(op: Operation, constants: str, group: str) -> list[Number]:
    """A mixed list, with the operands' values in their places."""
    values = (use.value or 0 for use in op.operands[group])
    return [next(values, 0) if entry is None else entry for entry in op.constants(constants)]


def trips_of(loop: Operation) -> list[Trips]:
    names = (("staticLowerBound", "lower"), ("staticUpperBound", "upper"), ("staticStep", "step"))
    return list(zip(*(mixed_numbers(loop, *each) for each in names), strict=True))
