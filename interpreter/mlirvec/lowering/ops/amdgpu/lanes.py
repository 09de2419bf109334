"""Lowerings of the `amdgpu` ops that exchange values between lanes, or only steer the hardware."""

from contextlib import suppress

from mlirvec.amdgpu.targets import CDNA
from mlirvec.dialects.amdgpu.lanes import DPP_CONTROLS, SCHEDULING_BITS
from mlirvec.interpreter.ops.amdgpu import lanes as amdgpu_lanes
from mlirvec.ir.schema import decoders
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.cross_lane import by_words, dpp, swizzle
from mlirvec.lowering.gpu.threads import barrier
from mlirvec.lowering.llvm.code import WORD, Reg, constant, i32


def require(site: CodeSite, *families: str, what: str = "") -> None:
    site.require_gpu()
    amdgpu_lanes.require(site.interpreted, *families, what=what)


@lowers("amdgpu.dpp")
def _dpp(site: CodeSite, old: Rows, source: Rows) -> Rows:
    kind, argument = site["kind"], site["permArgument"]
    site.require_gpu()
    if not isinstance(source, Rows):
        raise CannotLower(f"{site.op.name} of {site.op.type('result')} cannot be lowered")
    if kind == "quad_perm":
        control = sum(lane << 2 * place for place, lane in enumerate(decoders.integers(argument)))
    elif kind in amdgpu_lanes.ACROSS_ROWS:
        require(site, *CDNA, what=kind)
        control = DPP_CONTROLS[kind]
    else:
        control = DPP_CONTROLS[kind] + (0 if kind.endswith("mirror") else decoders.integer(argument))
    masks = site["row_mask"], site["bank_mask"], site["bound_ctrl"]
    return old.each(lambda kept, row: dpp(site, kept, row, control, *masks), source)


@lowers("amdgpu.swizzle_bitmode")
def _swizzle(site: CodeSite, source: Rows) -> Rows:
    site.require_gpu()
    return source.each(lambda row: swizzle(site, row, site["and_mask"], site["or_mask"], site["xor_mask"]))


@lowers("amdgpu.permlane_swap")
def _permlane_swap(site: CodeSite, source: Rows) -> Rows:
    code, flags = site.code, [constant("i1", site[name]) for name in ("fetch_inactive", "bound_ctrl")]

    def swapped(word: Reg) -> Reg:
        # Of the two registers that it swaps rows of, one still has this lane's own value.
        pair = code.call(f"@llvm.amdgcn.permlane{site['row_length']}.swap", Reg("{ i32, i32 }", 0), word, word, *flags)
        first, second = code.members(pair, [WORD, WORD])
        return code.select(code.compare("eq", first, word), second, first)

    require(site, "CDNA4")
    return source.each(lambda row: by_words(site, swapped, row))


@lowers("amdgpu.sched_barrier")
def _sched_barrier(site: CodeSite) -> None:
    site.require_gpu()
    # Releases after MLIR 22 mend the spelling of the first kind.
    kinds = {kind.replace("sideeffect", "sideffect") for kind in site["opts"]}
    if "ldsdma" in kinds:
        site.note("this LLVM does not know the kind 'ldsdma', so those instructions stay on their side")
    allowed = sum(1 << bit for bit, name in enumerate(SCHEDULING_BITS) if name in kinds or "all" in kinds)
    site.code.call("@llvm.amdgcn.sched.barrier", None, i32(allowed))


@lowers("amdgpu.memory_counter_wait")
def _counter_wait(site: CodeSite) -> None:
    counts: dict[str, int] = {}
    for name, written in site.op.attributes.items():
        with suppress(ValueError):
            counts[name] = max(decoders.integer(written.value), 0)
    if "tensor" in counts:
        raise CannotLower(f"{site.target.name} has no counter for tensor transfers")
    if site.target.family == "RDNA4":
        for name in (name for name in ("ds", "load", "store", "exp") if name in counts):
            site.code.call(f"@llvm.amdgcn.s.wait.{name}cnt", None, constant("i16", counts[name]))
        return
    # Before RDNA4 one instruction holds all the counters, and loads and stores share one.
    memory = min(counts.get("load", 0) + counts.get("store", 0), 63) if {"load", "store"} & counts.keys() else 63
    exports, lds = min(counts.get("exp", 7), 7), min(counts.get("ds", 63), 15 if site.target.is_cdna else 63)
    if site.target.is_cdna:
        fields = memory % 16 | exports << 4 | lds << 8 | memory // 16 << 14
    else:
        fields = exports | lds << 4 | memory << 10
    site.code.call("@llvm.amdgcn.s.waitcnt", None, i32(fields))


@lowers("amdgpu.lds_barrier")
def _lds_barrier(site: CodeSite) -> None:
    barrier(site, lds_only=True)
