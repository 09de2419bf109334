"""Calls of the mathematical library: C's on the host, and the device library on a GPU."""

from mlirvec.lowering.core.scalars import (
    lane_by_lane,
)
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg

_PURE = "nounwind willreturn memory(none)"


def call_library(site: CodeSite, name: str, *operands: Reg) -> Reg:
    """A function of the C library on f64, or of the device library on any float, for each lane."""
    result = Reg(operands[0].element, 0)
    symbol = name if site.on_host else f"__ocml_{name}_f{result.width}"
    if not site.on_host:
        site.note(f"{site.op.name} is a call to {symbol} of the device library, whose instructions are not shown")
    callee = site.output.declare(symbol, result, [Reg(operand.element, 0) for operand in operands], _PURE)
    return lane_by_lane(site, lambda *lanes: site.code.call(callee, result, *lanes), *operands)
