"""Lowerings of `rocdl`. Nearly each op is one call of its intrinsic, once it is known that the target has that."""

from typing import Any

from mlirvec.dialects.rocdl import INTRINSICS, MATRIX_INTRINSICS
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.interpreter.ops.rocdl.buffers import lds_transfer
from mlirvec.interpreter.ops.rocdl.lanes import controls, dpp_stand_in, stated_range
from mlirvec.interpreter.ops.rocdl.matrix import instruction_for
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.threads import barrier, coordinate
from mlirvec.lowering.llvm.code import WORD, Reg, constant, struct_of

_SIZES = {
    f"rocdl.{unit}.dim.{axis}": name
    for unit, name in (("workgroup", "block_dim"), ("grid", "grid_dim"))
    for axis in "xyz"
}
_IDS = [name for name in INTRINSICS if ".id." in name or name == "rocdl.wavefrontsize"]
_MARKS = ("rocdl.asyncmark", "rocdl.wait.asyncmark")
_NO_MARKS = "this LLVM has no asynchronous loads, so they are plain ones here, and it places the waits itself"


@lowers(*_SIZES)
def _size(site: CodeSite) -> Reg:
    size = coordinate(site, _SIZES[site.op.kind], "xyz".index(site.op.kind[-1]))
    return site.code.resize(size, site.poison().reg.element)


@lowers(*_IDS)
def _id(site: CodeSite) -> Reg:
    site.require_gpu()
    low, high = stated_range(site.op) or (0, 0)
    promise = f"range(i32 {low}, {high})" if 0 <= low < high < 1 << 31 else ""
    number = site.code.call(f"@{INTRINSICS[site.op.kind].llvm_name}", WORD, flags=promise)
    return site.code.resize(number, site.poison().reg.element)


@lowers("rocdl.barrier")
def _barrier(site: CodeSite) -> None:
    barrier(site)


@lowers(*_MARKS)
def _mark(site: CodeSite, *_: Any) -> None:
    site.require_gpu()
    site.note(_NO_MARKS)


def _check(site: CodeSite) -> None:
    """LLVM would abort on what the target lacks."""
    kind, interpreted = site.op.kind, site.interpreted
    if kind in MATRIX_INTRINSICS:
        instruction_for(interpreted)
    elif kind.endswith("lds"):
        lds_transfer(interpreted)
    elif kind == "rocdl.update.dpp":
        dpp_stand_in(interpreted)
    elif kind == "rocdl.ds_swizzle" and constant_integer(site.op.operands["pattern"][0]) is None:
        raise CannotLower(f"the pattern of {site.op.name} must be a constant")


@lowers(*(name for name in INTRINSICS if name not in (*_SIZES, *_IDS, *_MARKS, "rocdl.barrier")))
def _intrinsic(site: CodeSite, *_: Any) -> Any:
    op, code, intrinsic = site.op, site.code, INTRINSICS[site.op.kind]
    site.require_gpu()
    _check(site)
    given, name = controls(site.interpreted), intrinsic.llvm_name.replace(".async", "")
    arguments = {
        each.name: constant(each.type, given[each.name])
        if each.is_control
        else site.scope.values[op.operands[each.name][0].value].reg
        for each in intrinsic.parameters
    }
    if op.kind == "rocdl.make.buffer.rsrc":
        arguments["size"] = code.resize(arguments["size"], "i64")
    slots = site.types.slots(site.result_types)
    if intrinsic.result == "?":
        return [code.call(f"@{name}", arguments["value"], *arguments.values())][: len(slots)]
    returned = code.call(f"@{name}", struct_of(slots), *arguments.values())
    return site.types.assemble(code, code.members(returned, slots), site.result_types)[0] if slots else None
