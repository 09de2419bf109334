"""The matrix instructions of `amdgpu`."""

import re

from mlirvec.base.wording import joined
from mlirvec.dialects.amdgpu.types import FP6, FP8, FP8_FNUZ, lanes_of, one_of
from mlirvec.dialects.shared.checks import all_of
from mlirvec.dialects.shared.properties import flag, i32
from mlirvec.ir.diagnostics import Diagnostic, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import F64, FloatType, IntegerType, element_of, width_of

_WAVE = 64
PERMUTATIONS = (
    "none bcast_first_32 bcast_second_32 rotate_16_right bcast_first_16 bcast_second_16 bcast_third_16 bcast_fourth_16"
)
_SHAPE = [Property("shape", decoders.string, None), *(i32(name, decoders.integer, None) for name in "mnk")]
_BROADCAST = [i32(name, decoders.integer, 0) for name in ("cbsz", "abid")]
_NEGATIONS = ("negateA", "negateB", "negateC")


def _shape(m: tuple[int, ...], n: tuple[int, ...], k: tuple[int, ...]) -> Check:
    """Moves `MxNxK` into the properties, and holds each against its choices."""

    def prepare(op: Operation) -> None:
        if op["shape"]:
            sizes = [int(size[:9]) for size in re.findall(r"\d+", op["shape"])]
            if len(sizes) != 3:
                raise Violation("list-length", f"the shape is MxNxK, three sizes, not {len(sizes)}", "shape")
            op.properties.update(zip("mnk", sizes, strict=True))
        elif op.kind == "amdgpu.wmma" and op["m"] is None:
            op.properties.update(m=16, n=16, k=16)
        for name, choices in zip("mnk", (m, n, k), strict=True):
            if op[name] not in choices:
                message = f"{name.upper()} of {op.name} is one of {joined(choices)}, not {op[name] or 'absent'}"
                raise Violation("matrix-shape", message, "shape" if op["shape"] else name)

    return prepare


def _shape_in_dictionary(op: Operation, text: OpText) -> Diagnostic | None:
    if op["shape"] or (op.generic and "m" in op.attributes):
        return None
    shape, end = f"{op['m']}x{op['n']}x{op['k']}", op.name_span[1]
    fix = []
    if not op.generic and op.annotation:
        entry = r"\b[mnk]\s*=\s*\d+(?:\s*:\s*i32)?"
        # An entry goes with the comma after it; the last ones go with the comma before them.
        spare = text.substitute((end, op.annotation[0]), rf"(?:,\s*{entry})+(?=\s*\}})|{entry}(?:\s*,\s*)?", "")
        fix = [Edit((end, end), f" {shape}"), *spare]
    return old(22, f"{op.name} without its shape in front", f"write {shape} after the name", op.name_span, fix)


def _newer_permutation(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or ("blgp" in op.attributes and text.at((op.span[0], op.locate("blgp")[0])).rstrip().endswith("=")):
        return None
    return newer(f"{op.name} without 'blgp ='", op.name_span)


def fragment_of(op: Operation, group: str) -> tuple[str, int]:
    """The signless elements that a lane holds, and how many. A scalar i32 or i64 is packed bytes."""
    type_ = op.type(group)
    if isinstance(type_, IntegerType):
        return "i8", type_.width // 8
    return str(element_of(type_)).lstrip("su"), lanes_of(type_)


def is_unsigned(op: Operation, group: str) -> bool:
    """Whether the instruction reads the group's integers without a sign. A sign in the type overrides the flag."""
    element, name = element_of(op.type(group)), {"lhs": "unsignedA", "rhs": "unsignedB"}.get(group, "")
    return element.sign == "u" if isinstance(element, IntegerType) and element.sign else bool(op.properties.get(name))


def _check_lanes(op: Operation, group: str, elements: int, wave: int = _WAVE) -> None:
    if (held := fragment_of(op, group)[1]) != elements // wave:
        message = (
            f"{op['m']}x{op['n']}x{op['k']} puts {elements // wave} elements of the {group} in each lane,"
            f" but {op.type(group)} has {held}"
        )
        raise Violation("matrix-shape", message, group)


def _is_small_float(op: Operation, group: str) -> bool:
    element = element_of(op.type(group))
    return isinstance(element, FloatType) and element.width <= 8


def _check_alike(op: Operation, same_length: bool = True) -> None:
    """Small floats may differ in format between the two sides; nothing else may."""
    lhs, rhs = op.type("lhs"), op.type("rhs")
    same_elements = element_of(lhs) == element_of(rhs) or (_is_small_float(op, "lhs") and _is_small_float(op, "rhs"))
    if not same_elements or (same_length and lanes_of(lhs) != lanes_of(rhs)):
        raise Violation("matrix-operands", f"{op.name} cannot multiply {lhs} by {rhs}", "rhs")


def _verify_mfma(op: Operation) -> None:
    _check_alike(op)
    _check_lanes(op, "lhs", op["m"] * op["k"] * op["blocks"])
    _check_lanes(op, "acc", op["m"] * op["n"] * op["blocks"])
    is_double = element_of(op.type("acc")) == F64
    if is_double and (op["blgp"] != "none" or op["cbsz"]):
        raise Violation("matrix-modifier", "an f64 instruction takes neither blgp nor cbsz", "blgp")
    if not 0 <= op["abid"] < 1 << op["cbsz"] % 32:
        raise Violation(
            "matrix-modifier", f"with cbsz = {op['cbsz']}, abid must be below {1 << op['cbsz'] % 32}", "abid"
        )
    if not is_double and (negated := [name for name in _NEGATIONS if op[name]]):
        raise Violation("matrix-modifier", "only an f64 instruction can negate its operands", negated[0])


def _verify_wmma(op: Operation) -> None:
    lhs, acc = element_of(op.type("lhs")), element_of(op.type("acc"))
    _check_alike(op)
    if isinstance(lhs, FloatType) != isinstance(acc, FloatType):
        raise Violation("matrix-operands", f"products of {lhs} cannot be added up in {acc}", "acc")
    if isinstance(lhs, FloatType) and (wrong := [name for name in ("clamp", "unsignedA", "unsignedB") if op[name]]):
        raise Violation("matrix-modifier", f"'{wrong[0]}' is for integers, not for {lhs}", wrong[0])


def _wide_sparsity(op: Operation) -> str:
    """The type that releases after 22 take for the indices of an lhs of 128 bits."""
    bits = width_of(element_of(op.type("lhs")))
    return ("i32" if bits == 8 else "2xi16!") if bits * lanes_of(op.type("lhs")) == 128 else ""


def _newer_sparsity(op: Operation, text: OpText) -> Diagnostic | None:
    is_current = lanes_of(op.type("sparsity")) * width_of(element_of(op.type("lhs"))) in (16, 64)
    return None if is_current else newer(f"{op.type('sparsity')} as the indices", op.locate("sparsity"))


def _verify_sparse(op: Operation) -> None:
    _check_alike(op, same_length=False)
    _check_lanes(op, "lhs", op["m"] * op["k"] // 2)
    _check_lanes(op, "rhs", op["m"] * op["k"])
    _check_lanes(op, "acc", op["m"] * op["n"])
    is_bytes = width_of(element_of(op.type("lhs"))) == 8
    one_of(sparsity=("2xi16!" if is_bytes else "4xi8!") + f" {_wide_sparsity(op)}")(op)
    if op["cbsz"] == 0 and op["abid"] not in range(2 if is_bytes else 4):
        raise Violation("matrix-modifier", f"abid picks one of {2 if is_bytes else 4} sets of indices", "abid")


def _verify_scaled_wmma(op: Operation) -> None:
    _check_lanes(op, "acc", op["m"] * op["n"], 32)
    _check_lanes(op, "lhs", op["m"] * op["k"], 32)
    _check_lanes(op, "rhs", op["n"] * op["k"], 32)
    for side in ("lhs", "rhs"):
        if str(element_of(op.type(f"{side}_scale"))) != "f8E8M0FNU" and width_of(element_of(op.type(side))) != 4:
            raise Violation("matrix-operands", "only f4E2M1FN takes another scale than f8E8M0FNU", f"{side}_scale")


_MFMA_INPUTS = f"f32/f64/i32/i64 2xf32 4/8xf16 2/4/8xbf16 4/8/16xi8 8x{FP8_FNUZ} 8/32x{FP8} 32x{FP6}/f4E2M1FN"
_WMMA_INPUTS = f"2xf32 4/8/16xf16/bf16 4/8/16/32xi8/si8/ui8 4/8/32/64x{FP8} 4/8/16xi4/si4/ui4"
_SCALED_INPUTS = f"32x{FP8}/{FP6}/f4E2M1FN"
_SCALED_WMMA_INPUTS = f"64x{FP8}/{FP6} 64/128xf4E2M1FN"
_SCALES, _WMMA_SCALES = "f8E8M0FNU 4xf8E8M0FNU!", "4/8xf8E8M0FNU/f8E4M3FN"
_PRODUCT = "lhs: any, rhs: any, acc: any"
_SCALED = f"{_PRODUCT}, lhs_scale: any, rhs_scale: any -> result: =acc"
_SCALED_TYPES = "lhs_scale lhs rhs_scale rhs acc"

ROWS = [
    Row(
        "amdgpu.mfma", "A CDNA matrix multiply and add, with each lane holding a fragment.", f"{_PRODUCT} ->"
        " result: =acc",
        "lhs rhs acc",
        [
            *_SHAPE, *_BROADCAST, *map(flag, (*_NEGATIONS, "reducePrecision")),
            i32("blocks", decoders.among(1, 2, 4, 16), 1),
            Property("blgp", decoders.enumeration(PERMUTATIONS), "none"),
        ],
        prepare=_shape((4, 16, 32), (4, 16, 32), (1, 2, 4, 8, 16, 32, 64, 128)),
        verify=all_of(one_of(lhs=_MFMA_INPUTS, rhs=_MFMA_INPUTS, acc="f64 4/16/32xf32/i32 4xf64"), _verify_mfma),
        spellings=[_shape_in_dictionary, _newer_permutation], traits=Trait.PURE | Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.wmma", "An RDNA matrix multiply and add, with each lane holding a fragment.", f"{_PRODUCT} ->"
        " result: =acc",
        "lhs rhs acc",
        [*_SHAPE, *map(flag, ("unsignedA", "unsignedB", "clamp")), i32("subwordOffset", decoders.among(0, 1), 0)],
        prepare=_shape((16,), (16,), (4, 16, 32, 64, 128)),
        verify=all_of(one_of(lhs=_WMMA_INPUTS, rhs=_WMMA_INPUTS, acc="4/8xf32/i32 4/8/16xf16/bf16"), _verify_wmma),
        spellings=[_shape_in_dictionary], traits=Trait.PURE | Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.sparse_mfma", "An MFMA whose lhs holds two of every four elements.",
        f"{_PRODUCT}, sparsity: any -> result: =acc", "lhs rhs acc", [*_SHAPE, *_BROADCAST],
        prepare=_shape((16, 32), (16, 32), (16, 32, 64, 128)),
        verify=all_of(
            one_of(
                lhs=f"4/8xf16/bf16 8/16xi8/{FP8}/{FP8_FNUZ}", rhs=f"8/16xf16/bf16 16/32xi8/{FP8}/{FP8_FNUZ}",
                acc="4/16xf32/i32",
            ),
            _verify_sparse,
        ),
        spellings=[_newer_sparsity], traits=Trait.PURE | Trait.CROSS_THREAD, versions="from 22",
    ),
    Row(
        "amdgpu.scaled_mfma", "An MFMA on small floats, each side with a power-of-two scale.", _SCALED, _SCALED_TYPES,
        [
            *_SHAPE, i32("scalesIdxA", decoders.between(0, 3), field="lhs_scale_index"),
            i32("scalesIdxB", decoders.between(0, 3), field="rhs_scale_index"),
        ],
        prepare=_shape((16, 32), (16, 32), (64, 128)),
        verify=one_of(lhs=_SCALED_INPUTS, rhs=_SCALED_INPUTS, acc="4/16xf32", lhs_scale=_SCALES, rhs_scale=_SCALES),
        spellings=[_shape_in_dictionary], traits=Trait.PURE | Trait.CROSS_THREAD, versions="from 21",
    ),
    Row(
        "amdgpu.scaled_wmma", "A WMMA on small floats, each side with scales.", _SCALED, _SCALED_TYPES,
        [*_SHAPE, *(i32(f"{side}_first_scale_lane", decoders.among(0, 16)) for side in "ab")],
        prepare=_shape((16, 32), (16,), (128,)),
        verify=all_of(
            one_of(
                lhs=_SCALED_WMMA_INPUTS, rhs=_SCALED_WMMA_INPUTS, acc="8/16xf32", lhs_scale=_WMMA_SCALES,
                rhs_scale=_WMMA_SCALES,
            ),
            _verify_scaled_wmma,
        ),
        traits=Trait.PURE | Trait.CROSS_THREAD, versions="from 22",
    ),
]  # fmt: skip
