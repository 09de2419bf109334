"""Evaluators of the matrix intrinsics, as the `amdgpu` ops that they come from."""

import math
from typing import Any

from mlirvec.amdgpu.matrix.instructions import SMALL_FLOATS, Instruction, instructions
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.base.wording import joined
from mlirvec.dialects.amdgpu.matrix import PERMUTATIONS
from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.rocdl import INTRINSICS, MATRIX_INTRINSICS
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import rows, stacked
from mlirvec.interpreter.ops.rocdl.lanes import controls
from mlirvec.ir.types import FLOAT_WIDTHS, I8, FloatType, IntegerType, Type, VectorType, element_of
from mlirvec.numerics.conversions import recast
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import move, reshaped

_SCALES = VectorType.fixed([4], FloatType("f8E8M0FNU"))


def _bits(site: Site, type_: Type) -> int:
    return format_of(type_).width * math.prod(site.shape(type_))


def _fragment(element: str, length: int) -> VectorType:
    return VectorType.fixed([length], FloatType(element) if element in FLOAT_WIDTHS else IntegerType(int(element[1:])))


def fragments_of(instruction: Instruction) -> dict[str, VectorType]:
    elements = {"lhs": instruction.lhs, "rhs": instruction.rhs, "acc": instruction.acc}
    pairs = zip(elements.items(), instruction.layouts.values(), strict=True)
    return {group: _fragment(element, layout.length) for (group, element), layout in pairs}


def instruction_for(site: Site) -> Instruction:
    """The target's instruction, once it is known that the operands have its sizes."""
    name, target, given = INTRINSICS[site.op.kind].llvm_name, site.machine.settings.target, controls(site)
    found = [each for each in instructions(target) if each.intrinsic == name]
    if not found:
        others = [each.name for each in TARGETS.values() if any(one.intrinsic == name for one in instructions(each))]
        raise CannotRun(
            f"{target.name} has no instruction for {site.op.name}" + f"; it is on {joined(others)}" * bool(others)
        )
    if found[0].has_scales:
        formats = [SMALL_FLOATS[given[key]] for key in ("cbsz", "blgp") if 0 <= given[key] < len(SMALL_FLOATS)]
        if not (found := [each for each in found if [each.lhs, each.rhs] == formats]):
            raise CannotRun(f"cbsz and blgp choose the formats, from 0 to {len(SMALL_FLOATS) - 1}")
    for group, fragment in fragments_of(found[0]).items():
        have, needed = _bits(site, site.op.type(group)), _bits(site, fragment)
        # The narrower formats may leave the end of their registers unused.
        if have != needed and not (found[0].has_scales and group != "acc" and have > needed):
            raise CannotRun(
                f"on {target.name}, {found[0].name} takes {needed} bits of the {group} in each lane,"
                f" not {site.op.type(group)}"
            )
        elements = element_of(site.op.type(group)), fragment.element
        if {str(each) for each in elements} == {"f16", "bf16"}:
            raise CannotRun(f"{found[0].name} takes {elements[1]} in the {group}, not {elements[0]}")
    if site.op.type("result") != site.op.type("acc"):
        raise CannotRun(f"the result of {site.op.name} must be {site.op.type('acc')}, as the acc is")
    return found[0]


def _properties(instruction: Instruction, given: dict[str, int]) -> dict[str, Any]:
    found: dict[str, Any] = {"m": instruction.m, "n": instruction.n, "k": instruction.k, "blocks": instruction.blocks}
    if instruction.is_wmma:
        found |= {f"unsigned{side}": not given.get(f"sign{side}", 1) for side in "AB"}
        return found | {"clamp": bool(given.get("clamp")), "subwordOffset": int(bool(given.get("opsel")))}
    if instruction.has_scales:
        return found | {"scalesIdxA": given["opselA"] % 4, "scalesIdxB": given["opselB"] % 4}
    found |= {"cbsz": given["cbsz"], "abid": given["abid"], "reducePrecision": instruction.drops_precision}
    if not instruction.is_sparse and given["abid"] >> max(given["cbsz"], 0):
        raise CannotRun("abid must be below 2 to the power of cbsz")
    if instruction.acc == "f64":
        return found | {f"negate{name}": bool(given["blgp"] >> bit & 1) for bit, name in enumerate("ABC")}
    return found if instruction.is_sparse else found | {"blgp": PERMUTATIONS.split()[given["blgp"] % 8]}


@builds(*MATRIX_INTRINSICS, threads=as_it_is)
def _matrix_op(site: Site) -> Evaluator:
    instruction, op = instruction_for(site), site.op
    types, kind = fragments_of(instruction), "wmma" if instruction.is_wmma else "mfma"
    if instruction.is_sparse:
        types, kind = types | {"sparsity": VectorType.fixed([4], I8)}, "sparse_mfma"
    # Scales that are the constant zero choose the instruction without them.
    elif instruction.has_scales and any(
        constant_integer(op.operands[f"{side}_scale"][0]) != 0 for side in ("lhs", "rhs")
    ):
        types, kind = types | {"lhs_scale": _SCALES, "rhs_scale": _SCALES}, "scaled_mfma"
    other = as_op(op, f"amdgpu.{kind}", None, **_properties(instruction, controls(site)))
    other.types = {group: [type_] for group, type_ in (types | {"result": types["acc"]}).items()}
    multiply = BUILDERS[other.kind](Site(other, site.machine))

    def evaluate(*operands: Any) -> Any:
        threads = running_threads(site)

        def viewed(value: Any, before: Type, after: Type) -> Any:
            source, target, shape = format_of(before), format_of(after), site.shape(after)
            lanes = reshaped(rows(value, threads), (len(threads), -1))
            lanes = move(lambda data: data[:, : _bits(site, after) // source.width], lanes)
            whole = (len(threads), *shape)
            return stacked(
                threads, reshaped(lanes, whole) if source is target else recast(lanes, source, target, whole)
            )

        pairs = zip(types.items(), operands, strict=False)
        result = multiply(*(viewed(value, op.type(group), type_) for (group, type_), value in pairs))
        return viewed(result, types["acc"], op.type("result"))

    return evaluate
