"""Lowerings of the `gpu` ops in which the threads of a wave or a workgroup meet, and of `gpu.printf`."""

import math
from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.gpu.device import reduction_kind
from mlirvec.ir.types import Type, is_scalar
from mlirvec.lowering.core.access import Box
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.cross_lane import (
    by_words,
    from_lane,
    reduce_wave,
    reduce_workgroup,
    scratch_lds,
    share_and_fold,
)
from mlirvec.lowering.gpu.kernels import assumed_threads, known_block_size
from mlirvec.lowering.gpu.threads import lane_id, place_in_block, threads_in_block
from mlirvec.lowering.llvm.code import Reg, i32, i64
from mlirvec.lowering.llvm.indices import split_index, times
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Shape

_SOURCE_LANES = {"xor": "xor", "up": "sub", "down": "add"}


@lowers("gpu.shuffle")
def _shuffle(site: CodeSite, value: Rows, offset: Rows, width: Rows) -> list[Any]:
    """As MLIR does it: a source counts if it lies before the end of the lane's own segment.

    That needs a power of two as the width. Any other follows the op's definition.
    """
    code, lane, mode = site.code, lane_id(site), site["mode"]
    source = offset.reg if mode == "idx" else code.binary(_SOURCE_LANES[mode], lane, offset.reg)
    end = code.binary("and", code.binary("add", lane, width.reg), code.binary("sub", i32(0), width.reg))
    is_defined = code.binary("and", code.compare("ult", lane, width.reg), code.compare("ult", source, width.reg))
    has_segments = code.compare("eq", code.binary("and", width.reg, code.binary("sub", width.reg, 1)), 0)
    is_valid = code.select(has_segments, code.compare("slt", source, end), is_defined)
    chosen = code.select(is_valid, source, lane)
    return [value.each(lambda row: from_lane(site, row, chosen)), is_valid]


@lowers("gpu.rotate")
def _rotate(site: CodeSite, value: Rows) -> list[Any]:
    code, lane = site.code, lane_id(site)
    source = code.binary("urem", code.binary("add", lane, site["offset"]), site["width"])
    return [value.each(lambda row: from_lane(site, row, source)), code.compare("ult", lane, i32(site["width"]))]


@lowers("gpu.subgroup_broadcast")
def _broadcast(site: CodeSite, value: Any, lane: Rows | None) -> Any:
    def read(word: Reg) -> Reg:
        return site.code.intrinsic("amdgcn.readlane", word, lane.reg) if lane else first(word)

    def first(word: Reg) -> Reg:
        return site.code.intrinsic("amdgcn.readfirstlane", word)

    site.require_gpu()
    flat = site.types.flatten([value], site.result_types)
    return site.types.assemble(site.code, [by_words(site, read, each) for each in flat], site.result_types)[0]


def _fills_its_waves(site: CodeSite) -> bool:
    block = known_block_size(site.output, site.scope.function)
    return bool(block and math.prod(block) % site.target.wave_size == 0)


@lowers("gpu.subgroup_reduce")
def _subgroup_reduce(site: CodeSite, value: Rows) -> Rows:
    size, kind, type_ = site["cluster_size"] or site.target.wave_size, reduction_kind(site.op), site.op.type("result")
    is_whole = site["uniform"] and _fills_its_waves(site)
    return value.each(lambda row: reduce_wave(site, kind, type_, row, size, site["cluster_stride"], is_whole))


@lowers("gpu.all_reduce")
def _all_reduce(site: CodeSite, value: Rows) -> Rows | Reg:
    type_ = site.op.type("result")
    if site["op"]:
        return reduce_workgroup(site, reduction_kind(site.op), type_, value.reg, _fills_its_waves(site))
    # A body has no neutral value for idle lanes, so every thread goes through LDS.
    place, count, most = place_in_block(site), threads_in_block(site), assumed_threads(site.output, site.scope.function)
    return share_and_fold(site, type_, value, place, count, most, lambda *pair: site.inline("body", pair, [type_])[0])


class _Distributed:
    """LDS in which a warp's lanes and its lane 0 exchange one value. Each lane has a block, in row-major order."""

    def __init__(self, site: CodeSite, whole: Type, part: Type, warp: Reg, lane: Reg) -> None:
        if not is_scalar(scalar_of(whole)) or site.types.slots([whole])[0].element.startswith("ptr"):
            raise CannotLower(f"{site.op.name} can be lowered only for numbers and vectors of them")
        shape, share = site.types.shape(whole), site.types.shape(part)
        warps = -(-assumed_threads(site.output, site.scope.function) // site["warp_size"])
        memory = scratch_lds(site, (warps, *shape), scalar_of(whole))
        ratios = [i64(size // each) for size, each in zip(shape, share, strict=True)]
        block = split_index(site.code, lane, ratios)[1:]

        def box(start: Sequence[Reg], sizes: Shape) -> Box:
            return Box(memory, [warp, *start], sizes, range(1, len(sizes) + 1))

        self.whole = box([i64(0)] * len(shape), shape)
        self.share = box([times(site.code, at, i64(size)) for at, size in zip(block, share, strict=True)], share)


def _order_wave(site: CodeSite) -> None:
    site.code.do('fence syncscope("wavefront") release')
    site.code.call("@llvm.amdgcn.wave.barrier", None)
    site.code.do('fence syncscope("wavefront") acquire')


@lowers("gpu.warp_execute_on_lane_0")
def _warp_execute(site: CodeSite, lane: Rows, operands: list[Any]) -> list[Rows]:
    code, block, size = site.code, site.op.regions[0].blocks[0], site["warp_size"]
    if size < 1 or site.target.wave_size % size:
        raise CannotLower(f"a warp of {size} lanes does not divide a wave of {site.target.name}")
    if block.ops and not block.ops[-1].row:
        raise CannotLower(f"this region ends in {block.ops[-1].name}, which cannot be lowered")
    warp = code.binary("udiv", place_in_block(site), size)
    yielded = [use.type for use in block.terminator.uses()] if block.terminator else []
    wholes, parts = [value.type for value in block.arguments], site.op.types["operands"]
    # What is not distributed is simply lane 0's own.
    inputs = [None if a == b else _Distributed(site, a, b, warp, lane.reg) for a, b in zip(wholes, parts, strict=True)]
    outputs = [_Distributed(site, *pair, warp, lane.reg) for pair in zip(yielded, site.result_types, strict=True)]
    for place, value in zip(inputs, operands, strict=True):
        if place:
            place.share.write(site, value)
    _order_wave(site)
    with code.only_if(code.compare("eq", lane.reg, 0)):
        triples = zip(inputs, wholes, operands, strict=True)
        arguments = [each.whole.read(site, site.types.poison(type_)) if each else own for each, type_, own in triples]
        for output, value in zip(outputs, site.inline("body", arguments), strict=True):
            output.whole.write(site, value)
    _order_wave(site)
    pairs = zip(outputs, site.result_types, strict=True)
    return [output.share.read(site, site.types.poison(type_)) for output, type_ in pairs]


@lowers("gpu.printf")
def _printf(site: CodeSite, values: list[Rows]) -> None:
    site.require_gpu()
    site.note("gpu.printf needs the device library; it is shown as a call that gets the values on the stack")
    call_back(site, values, site.op.types["operands"], [])
