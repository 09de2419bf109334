"""Lowerings of the `gpu` ops that tell a thread where it is, and of barriers."""

from mlirvec.lowering.core.allocation import reach_lds
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import WORKGROUP, CannotLower, View
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.threads import (
    barrier,
    coordinate,
    hidden_argument,
    lane_id,
    wave_barrier,
    wave_id,
    waves_in_block,
)
from mlirvec.lowering.llvm.code import WORD, Reg, i64
from mlirvec.lowering.ops.shared.control import yield_all, yield_each

_DYNAMIC_LDS_SIZE = 120


@lowers("gpu.thread_id", "gpu.block_id", "gpu.block_dim", "gpu.grid_dim", "gpu.global_id")
def _coordinate(site: CodeSite) -> Reg:
    return coordinate(site, site.op.kind.removeprefix("gpu."), "xyz".index(site["dimension"]))


@lowers("gpu.lane_id")
def _lane_id(site: CodeSite) -> Reg:
    return site.code.resize(lane_id(site), "i64")


@lowers("gpu.subgroup_size")
def _subgroup_size(site: CodeSite) -> Reg:
    return i64(site.target.wave_size)


lowers("gpu.subgroup_id")(wave_id)
lowers("gpu.num_subgroups")(waves_in_block)


@lowers("gpu.dynamic_shared_memory")
def _dynamic_shared_memory(site: CodeSite) -> View:
    site.require_gpu()
    pointer = reach_lds(site, site.output.variable("dynamic.lds", "external", WORKGROUP, "global [0 x i8]", 16), 16)
    size = hidden_argument(site, _DYNAMIC_LDS_SIZE, WORD)
    return View(pointer, i64(0), [size], [i64(1)], site.op.memref("result").element)


@lowers("gpu.barrier")
def _barrier(site: CodeSite, named: object) -> None:
    if named or site["scope"] == "cluster":
        raise CannotLower("a barrier with a name, or for a cluster, cannot be lowered")
    if site["scope"] == "subgroup":
        wave_barrier(site)
    else:
        barrier(site, lds_only=site["address_spaces"] is not None and "global" not in site["address_spaces"])


lowers("gpu.return", "gpu.yield")(yield_all)
lowers("gpu.terminator")(yield_each)
