"""The casts that a conversion to `llvm` leaves between what it has lowered and what it has not."""

from typing import Any

import numpy as np

from mlirvec.dialects.llvm.casts import bare_strides, cast_kind, descriptor_type
from mlirvec.dialects.llvm.types import StructType
from mlirvec.interpreter.core.registry import Evaluator, with_form
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import with_leading_axis
from mlirvec.interpreter.ops.llvm.descriptors import aligned_pointer, from_descriptor, to_descriptor
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.conversions import converter, recast
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Lanes, Struct, move, reshaped


def _between_lanes(site: Site, sources: list[Lanes]) -> list[Lanes]:
    (value,), before, after = sources, format_of(site.op.type("sources")), format_of(site.op.type("results"))
    shape = value.shape[: len(value.shape) - len(site.shape("sources"))] + site.shape("results")
    if before is not after:
        value = recast(value, before, after, shape) if before.width == after.width else converter(before, after)(value)
    return [value if value.shape == shape else reshaped(value, shape)]


def _from_members(site: Site, sources: list[Any]) -> list[Any]:
    """A function's parameters are the members of a descriptor, with its arrays spread out."""
    type_ = site.op.memref("results")
    lists = [sources[start : start + type_.rank] for start in (3, 3 + type_.rank) if type_.rank]
    parts = (*sources[:3], *(move(lambda *numbers: np.stack(numbers), *each) for each in lists))
    return [from_descriptor(site, Struct(descriptor_type(type_.rank).held, parts), type_)]


def conversion(site: Site) -> Evaluator:
    op = site.op
    match cast_kind(op):
        case "lanes":
            return with_form(site, lambda sources: _between_lanes(site, sources), with_leading_axis)
        case "from_descriptor":
            return lambda sources: [from_descriptor(site, sources[0], op.memref("results"))]
        case "from_members":
            return lambda sources: _from_members(site, sources)
        case "from_pointer":
            strides = bare_strides(op.memref("results")) or ()
            return lambda sources: [from_descriptor(site, sources[0], op.memref("results"), strides)]
        case "to_pointer":
            return lambda sources: [aligned_pointer(site, sources[0], op.memref("sources"))]
        case "to_descriptor":
            memref, struct = op.type("sources"), op.type("results")
            assert isinstance(memref, MemRefType) and isinstance(struct, StructType)
            return lambda sources: [to_descriptor(site, sources[0], memref, struct.held)]
    raise CannotRun(
        f"{op.name} has no meaning of its own, and no lowering to `llvm` leaves this one, so it cannot be evaluated"
    )
