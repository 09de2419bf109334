"""Lowerings of the `amdgpu` ops that pack small floats into a register, and unpack them."""

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.ir.types import width_of
from mlirvec.lowering.core.packed_floats import converts, to_word
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import WORD, Reg, constant, i32
from mlirvec.lowering.ops.amdgpu.lanes import require
from mlirvec.numerics.formats import scalar_of


def _format(site: CodeSite, group: str) -> str:
    name = str(scalar_of(site.op.type(group)))
    if name == "f4E2M1FN":
        return "fp4"
    require(site, *(target.family for target in TARGETS.values() if name in target.fp8), what=f"converting {name}")
    return converts(site, name) or ""


def _pair_index(site: CodeSite, group: str, index: int) -> Reg:
    pairs = 16 // width_of(scalar_of(site.op.type(group)))
    if index >= pairs:
        raise CannotLower(f"a register holds {pairs} pairs of these floats, so the index cannot be {index}")
    return constant("i1" if pairs == 2 else "i32", index)


def _old_word(site: CodeSite, destination: Rows | None) -> Reg:
    return to_word(site, destination.reg) if destination else i32(0)


@lowers("amdgpu.ext_packed_fp8")
def _extend(site: CodeSite, source: Rows) -> Reg:
    result, kind, word = site.poison().reg, _format(site, "source"), to_word(site, source.reg)
    if result.lanes:
        return site.code.call(
            f"@llvm.amdgcn.cvt.pk.f32.{kind}", result, word, _pair_index(site, "source", site["index"])
        )
    return site.code.call(f"@llvm.amdgcn.cvt.f32.{kind}", result, word, i32(site["index"]))


@lowers("amdgpu.scaled_ext_packed")
def _scaled_extend(site: CodeSite, source: Rows, scale: Rows) -> Reg:
    require(site, "CDNA4")
    name = f"@llvm.amdgcn.cvt.scalef32.pk.{scalar_of(site.op.type('result'))}.{_format(site, 'source')}"
    index = _pair_index(site, "source", site["index"])
    return site.code.call(name, site.poison().reg, to_word(site, source.reg), scale.reg, index)


@lowers("amdgpu.packed_trunc_2xfp8")
def _truncate(site: CodeSite, lhs: Rows, rhs: Rows | None, destination: Rows | None) -> Reg:
    operands = lhs.reg, rhs.reg if rhs else lhs.reg, _old_word(site, destination), constant("i1", site["wordIndex"])
    word = site.code.call(f"@llvm.amdgcn.cvt.pk.{_format(site, 'result')}.f32", WORD, *operands)
    return site.code.bitcast(word, site.poison().reg)


@lowers("amdgpu.packed_scaled_trunc")
def _scaled_truncate(site: CodeSite, source: Rows, scale: Rows, destination: Rows | None) -> Reg:
    require(site, "CDNA4")
    code, kind, wide = site.code, _format(site, "result"), scalar_of(site.op.type("source"))
    old = code.bitcast(_old_word(site, destination), WORD if kind == "fp4" else Reg("i16", 2))
    pair = code.shuffle(source.reg, None, [0, source.reg.lanes - 1])
    numbers = [code.extract(pair, lane) for lane in range(2)] if pair.width == 32 else [pair]
    index = _pair_index(site, "result", site["index"])
    word = code.call(f"@llvm.amdgcn.cvt.scalef32.pk.{kind}.{wide}", old, old, *numbers, scale.reg, index)
    return code.bitcast(word, site.poison().reg)


@lowers("amdgpu.packed_stoch_round_fp8")
def _round_at_random(site: CodeSite, source: Rows, seed: Rows, destination: Rows | None) -> Reg:
    operands = source.reg, seed.reg, _old_word(site, destination), i32(site["storeIndex"])
    word = site.code.call(f"@llvm.amdgcn.cvt.sr.{_format(site, 'result')}.f32", WORD, *operands)
    return site.code.bitcast(word, site.poison().reg)
