"""Lowerings of the matrix ops of `amdgpu`, and the call of an MFMA or WMMA intrinsic."""

from collections.abc import Sequence

from mlirvec.amdgpu.matrix.instructions import MATRIX_OPS, SMALL_FLOATS, Instruction, NoInstruction, instruction_of
from mlirvec.dialects.amdgpu.matrix import PERMUTATIONS, is_unsigned
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Code, Reg, constant, i32

_WORD_BITS = 32


def _packed_by_hand(code: Code, fragment: Reg) -> Reg:
    """The back end can abort on a bitcast of elements that straddle words."""
    words = [i32(0)] * (fragment.lanes * fragment.width // _WORD_BITS)
    for lane in range(fragment.lanes):
        element = code.resize(code.extract(fragment, lane), "i32")
        word, low = divmod(lane * fragment.width, _WORD_BITS)
        words[word] = code.binary("or", words[word], code.binary("shl", element, low))
        if low + fragment.width > _WORD_BITS:
            words[word + 1] = code.binary("lshr", element, _WORD_BITS - low)
    return code.gather_lanes(words)


def _as_operand(code: Code, instruction: Instruction, fragment: Reg) -> Reg:
    """Intrinsics take small elements as words, and all but the newest take bf16 as i16."""
    bits = fragment.width * (fragment.lanes or 1)
    is_dense_mfma = not instruction.is_wmma and not instruction.is_sparse
    if fragment.element == "bfloat" and (instruction.is_wmma or instruction.a.slots < 8):
        return code.bitcast(fragment, fragment.of("i16"))
    if fragment.is_float:
        return code.extract(fragment, 0) if fragment.lanes == 1 else fragment
    if _WORD_BITS % min(fragment.width, _WORD_BITS):
        return _packed_by_hand(code, fragment)
    is_scalar = bits == _WORD_BITS or (bits == 2 * _WORD_BITS and is_dense_mfma)
    return code.bitcast(fragment, Reg(f"i{bits}", 0) if is_scalar else Reg("i32", bits // _WORD_BITS))


def _modifiers(site: CodeSite, instruction: Instruction, extras: Sequence[Reg]) -> list[Reg]:
    """What follows C. An op without such a property, as a contraction is, gets the neutral value."""
    get = site.op.properties.get
    if instruction.is_wmma:
        flag = {"i32": "clamp", "f32": ""}.get(instruction.acc, "subwordOffset")
        return [constant("i1", get(flag, 0))] if flag else []
    words = [site.code.bitcast(each, i32(0)) if each.lanes else site.code.resize(each, "i32") for each in extras]
    if instruction.has_scales:
        # Scales that are all zero select the instruction without them.
        lhs, rhs = words or (i32(0), i32(0))
        formats = [i32(SMALL_FLOATS.index(element)) for element in (instruction.lhs, instruction.rhs)]
        return [*formats, i32(get("scalesIdxA", 0)), lhs, i32(get("scalesIdxB", 0)), rhs]
    broadcast = [i32(get("cbsz", 0)), i32(get("abid", 0))]
    if instruction.is_sparse:
        return [*words, *broadcast]
    # An f64 instruction has its negations in the bits of blgp.
    negations = sum(get(f"negate{operand}", 0) << bit for bit, operand in enumerate("ABC"))
    return [*broadcast, i32(negations or PERMUTATIONS.split().index(get("blgp", "none")))]


def multiply_add(
    site: CodeSite,
    instruction: Instruction,
    fragments: Sequence[Reg],
    unsigned: Sequence[bool],
    extras: Sequence[Reg] = (),
) -> Reg:
    """From the fragments of A, B and C to that of D. `extras` are the scales, or the indices of a sparse A."""
    code = site.code
    a, b, c = (_as_operand(code, instruction, fragment) for fragment in fragments)
    factors = [a, b]
    if instruction.is_wmma and instruction.acc == "i32":
        factors = [constant("i1", not unsigned[0]), a, constant("i1", not unsigned[1]), b]
    result = code.call(f"@{instruction.intrinsic}", c, *factors, c, *_modifiers(site, instruction, extras))
    return code.bitcast(result, fragments[2])


@lowers(*MATRIX_OPS)
def _matrix_op(site: CodeSite, *operands: Rows) -> Reg:
    # LLVM would abort on an instruction that the target lacks.
    try:
        instruction = instruction_of(site.op, site.target)
    except NoInstruction as reason:
        raise CannotLower(str(reason)) from None
    if any(len(each.shape) > 1 for each in operands) or site.op.has_scalable_type:
        raise CannotLower(f"{site.op.name} can be lowered only on fixed 1-D vectors")
    flat = [each.reg for each in operands]
    return multiply_add(site, instruction, flat[:3], [is_unsigned(site.op, side) for side in ("lhs", "rhs")], flat[3:])
