"""The built-ins whose formula does not lower as it stands: it needs exact integers, or the GPU has an instruction."""

from functools import reduce
from typing import Any

from mlirvec.dialects.device_functions.opencl_integers import ROUNDINGS
from mlirvec.dialects.device_functions.rows import Builtin, Formula
from mlirvec.ir.types import F32, FloatType
from mlirvec.lowering.core.library import call_library
from mlirvec.lowering.core.scalars import as_single, convert, from_float, fused_multiply_add
from mlirvec.lowering.device_functions.terms import NoSequence, Term, TermKit
from mlirvec.lowering.llvm.code import WORD, Reg, constant
from mlirvec.numerics.floats import NEAREST_EVEN

_F16 = FloatType("f16")
_TO_WHOLE: dict[str | None, str] = {NEAREST_EVEN: "roundeven", "upward": "ceil", "downward": "floor"}
_IN_DEVICE_LIBRARY = (
    "acospi", "asinpi", "atan2pi", "atanpi", "cospi", "lgamma", "logb", "nextafter", "pown", "powr", "remainder",
    "rootn", "sinpi", "tanpi", "tgamma",
)  # fmt: skip


def _held(k: TermKit, x: Term) -> Term:
    """Within the range of the result."""
    result = k.overload.results[0]
    assert result.element
    bits, own = result.element.width - (not result.is_unsigned), x.reg.width - x.signed
    if x.signed and (result.is_unsigned or bits < own):
        x = k.fmax(x, 0 if result.is_unsigned else -(1 << bits))
    return k.fmin(x, (1 << bits) - 1) if bits < own else x


def _high(x: Term, y: Term) -> Term:
    return ((x.wide * y.wide) >> x.reg.width).at(x.reg.width)


def _low_24(x: Term) -> Any:
    return x << 8 >> 8


def _floor_modulo(k: TermKit, x: Term, y: Term) -> Term:
    # The lowest number over -1 leaves 0, but x86 traps on it.
    rest = x % k.where(y == -1, 1, y)
    return k.where((rest != 0) & ((rest ^ y) < 0), rest + y, rest)


def _fma(k: TermKit, a: Term, b: Term, c: Term) -> Term:
    if a.reg.width == k.width:
        return a.intrinsic("fma", b, c)
    type_ = k.overload.results[0].type
    fused = fused_multiply_add(k.site, type_, *(from_float(k.site, each.reg, type_) for each in (a, b, c)))
    return Term(k, as_single(k.site, fused, type_))


def _convert(k: TermKit, x: Term, name: str) -> Term:
    target = k.overload.results[0]
    mode, saturates = ROUNDINGS.get(name[-4:]), "_sat" in name
    if target.is_float and x.reg.is_float:
        return _as_result(k, from_float(k.site, x.reg, target.type, mode))
    if target.is_float and mode in (None, NEAREST_EVEN):
        return _as_result(k, convert(k.site, x.reg, k.overload.parameters[0].type, target.type, x.signed))
    if target.is_float:
        if x.reg.width > 32:
            raise NoSequence
        exact = k.code.cast("sitofp" if x.signed else "uitofp", x.reg, "double" if x.reg.width > 16 else "float")
        return _as_result(k, from_float(k.site, exact, target.type, mode))
    if not x.reg.is_float:
        return _held(k, x) if saturates else x
    whole, opcode = x.intrinsic(_TO_WHOLE[mode]) if mode in _TO_WHOLE else x, f"fpto{'su'[target.is_unsigned]}i"
    result = x.reg.of(k.site.types.element(target.type))
    if saturates:
        return Term(k, k.code.call(f"@llvm.{opcode}.sat", result, whole.reg))
    return Term(k, k.code.cast(opcode, whole.reg, result.element))


def _as_result(k: TermKit, stored: Reg) -> Term:
    """The host keeps a half as its bits, and a term needs it as a float."""
    return Term(k, stored if stored.is_float else as_single(k.site, stored, k.overload.results[0].type))


def _cast(k: TermKit, x: Term, like: Reg, signed: bool = False) -> Term:
    return Term(k, k.code.bitcast(x.reg, like), signed)


def _pack_normalised(k: TermKit, x: Term, signed: bool) -> Term:
    bits = 32 // x.reg.lanes
    if bits == 16 and not k.site.on_host:
        name = f"@llvm.amdgcn.cvt.pknorm.{'ui'[signed]}16"
        return Term(k, k.code.call(name, Reg("i16", 2), *(lane.reg for lane in x.lanes())))
    single = Term(k, from_float(k.site, x.reg, F32))
    whole = (k.fmin(k.fmax(single, -signed), 1) * ((1 << (bits - signed)) - 1)).intrinsic("roundeven")
    return Term(k, k.code.cast("fptosi", whole.reg, "i32")).at(bits)


def _unpack_normalised(k: TermKit, x: Term, signed: bool) -> Term:
    lanes = k.overload.results[0].lanes
    fields = _cast(k, x, Reg(f"i{32 // lanes}", lanes)).reg
    numbers = Term(k, k.code.cast("sitofp" if signed else "uitofp", fields, "float"))
    scaled = numbers / ((1 << (fields.width - signed)) - 1)
    return k.fmax(scaled, -1) if signed else scaled


def _unpack_halves(k: TermKit, x: Term) -> Term:
    return Term(k, as_single(k.site, _cast(k, x, Reg(k.site.types.element(_F16), 2)).reg, _F16))


def _dot_instruction(k: TermKit, a: Term, b: Term, acc: Term | None) -> Term | None:
    """CDNA has none for mixed signs."""
    if k.site.on_host or a.reg.type != "<4 x i8>" or k.site.types.element(k.overload.results[0].type) != "i32":
        return None
    x, y = (k.code.bitcast(each.reg, WORD) for each in (a, b))
    rest = acc.reg if acc is not None else constant("i32", 0), constant("i1", acc is not None)
    if not (a.signed or b.signed) or (a.signed and b.signed and k.site.target.is_cdna):
        return Term(k, k.code.call(f"@llvm.amdgcn.{'us'[a.signed]}dot4", WORD, x, y, *rest))
    signs = [constant("i1", each.signed) for each in (a, b)]
    if k.site.target.is_cdna:
        return None
    return Term(k, k.code.call("@llvm.amdgcn.sudot4", WORD, signs[0], x, signs[1], y, *rest))


def _dot(k: TermKit, a: Term, b: Term, acc: Term | None = None) -> Term:
    if a.reg.is_float:
        return k.dot(a, b)
    if (found := _dot_instruction(k, a, b, acc)) is not None:
        return found
    # A sum of 16 products takes 4 bits more than one, and the result is at least as wide as all lanes of a factor.
    width = int(k.site.types.element(k.overload.results[0].type)[1:])
    exact = width if acc is None or 2 * a.reg.width + 5 <= width else 2 * width
    total = reduce(Term.__add__, (a.at(exact) * b.at(exact)).lanes())
    if acc is None:
        return total
    return acc.intrinsic("?add.sat", total) if exact == width else _held(k, acc.at(exact) + total)


def _packed_dot(signs: str) -> Formula:
    def lower(k: TermKit, a: Term, b: Term, *acc: Term) -> Term:
        factors = [_cast(k, x, Reg("i8", 4), sign == "s") for x, sign in zip((a, b), signs, strict=True)]
        return _dot(k, factors[0], factors[1], *acc)

    return lower


def _routine(name: str) -> Formula:
    def lower(k: TermKit, *operands: Term) -> Term:
        if k.site.on_host:
            raise NoSequence
        return Term(k, call_library(k.site, name, *(each.reg for each in operands)))

    return lower


def _same_bits(k: TermKit, x: Term) -> Term:
    return x


_SEQUENCES: dict[str, Formula] = {
    **{name: _routine(name) for name in _IN_DEVICE_LIBRARY},
    **dict.fromkeys(("fma", "mad"), _fma),
    "exp10": lambda k, x: k.function("exp10", x) if not k.site.on_host else k.power(10.0, x),
    **dict.fromkeys(("rsqrt", "inversesqrt"), lambda k, x: k.instruction("rsq", x) or 1 / k.sqrt(x)),
    "bitselect": lambda k, a, b, c: a ^ ((a ^ b) & c),
    "divide": lambda k, x, y: x / y,
    "recip": lambda k, x: 1 / x,
    "scale": lambda k, x, y: x * y,
    "nan": lambda k, code: Term(k, code.reg.of("float").filled(k.nan)),
    "abs_diff": lambda k, x, y: k.fmax(x, y) - k.fmin(x, y),
    "add_sat": lambda k, x, y: x.intrinsic("?add.sat", y),
    "sub_sat": lambda k, x, y: x.intrinsic("?sub.sat", y),
    "hadd": lambda k, x, y: (x & y) + ((x ^ y) >> 1),
    "rhadd": lambda k, x, y: (x | y) - ((x ^ y) >> 1),
    "mul_hi": lambda k, x, y: _high(x, y),
    "mad_hi": lambda k, x, y, z: _high(x, y) + z,
    "mad_sat": lambda k, x, y, z: _held(k, x.wide * y.wide + z.wide),
    "mul24": lambda k, x, y: _low_24(x) * _low_24(y),
    "mad24": lambda k, x, y, z: _low_24(x) * _low_24(y) + z,
    "rotate": lambda k, x, n: x.intrinsic("fshl", x, n),
    "upsample": lambda k, high, low: high.wide << k.width | low.wide,
    **dict.fromkeys(("popcount", "bitCount"), lambda k, x: k.count("ctpop", x)),
    **dict.fromkeys(("bit_reverse", "bitfieldReverse"), lambda k, x: x.intrinsic("bitreverse")),
    **dict.fromkeys(("not", "complement"), lambda k, x: ~x),
    "negate": lambda k, x: -x,
    "modulo": _floor_modulo,
    "fullProduct": lambda k, x, y: (x * y, _high(x, y)),
    **dict.fromkeys(("imulExtended", "umulExtended"), lambda k, x, y: (_high(x, y), x * y)),
    "uaddCarry": lambda k, x, y: (x + y, (x + y < x).at(k.width)),
    "usubBorrow": lambda k, x, y: (x - y, (x < y).at(k.width)),
    **dict.fromkeys(("dot", "dot_acc_sat"), _dot),
    "packHalf2x16": lambda k, x: Term(k, from_float(k.site, x.reg, _F16)),
    "unpackHalf2x16": _unpack_halves,
}


def sequence_of(builtin: Builtin) -> Formula | None:
    name = builtin.name.removeprefix("half_").removeprefix("native_")
    if name.startswith("convert_"):
        return lambda k, x: _convert(k, x, name)
    if "4x8packed" in name:
        return _packed_dot(name.split("_")[-2])
    if name.endswith("2x32"):
        return _same_bits
    if name.endswith(("norm2x16", "norm4x8")):
        return lambda k, x: (_pack_normalised if name[0] == "p" else _unpack_normalised)(k, x, "Snorm" in name)
    return _SEQUENCES.get(name) or builtin.formula
