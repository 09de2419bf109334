"""The `amdgpu` ops that pack and unpack small floats."""

from mlirvec.dialects.amdgpu.types import FP6, FP8, FP8_FNUZ, one_of
from mlirvec.dialects.shared.checks import all_of, check_type
from mlirvec.dialects.shared.properties import i32
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import width_of

_ANY_FP8 = f"{FP8}/{FP8_FNUZ}"
_PACKED_INTO = "destination?: =result -> result: any"


def _verify_packed_matrix(op: Operation) -> None:
    source, result = op.vector("source"), op.vector("result")
    if source.shape != result.shape:
        check_type(op, "result", source.with_element(result.element))
    byte, block, is_fp8 = op["firstScaleByte"], op["blockSize"], width_of(source.element) == 8
    if is_fp8:
        fits = block == 32 or (op["firstScaleLane"], byte) in ((0, 0), (16, 2))
    else:
        fits = byte in ((0, 1) if block == 16 else (0, 2))
    if not fits:
        raise Violation(
            "attribute-value", f"blocks of {block} {source.element} cannot start at this scale byte", "firstScaleByte"
        )


def _index(name: str, last: int) -> list[Property]:
    return [i32(name, decoders.between(0, last), field="index")]


ROWS = [
    Row(
        "amdgpu.ext_packed_fp8", "Widens one or two of four packed 8-bit floats.", "source: any -> result: any",
        "source result", _index("index", 3),
        verify=one_of(source=f"{_ANY_FP8} 1/2/3/4x{_ANY_FP8}", result="f32 2xf32!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.scaled_ext_packed", "Widens and scales two packed small floats.", "source: any, scale: f32 ->"
        " result: any",
        "source result", _index("index", 7),
        verify=one_of(source=f"1/2/3/4x{FP8} 1/2/3/4/5/6/7/8xf4E2M1FN", result="2xf32/f16/bf16!"),
        traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.scaled_ext_packed_matrix", "Widens and scales a wave's matrix of small floats.",
        "source: vector, scale: any -> result: vector", "source scale result",
        [
            i32("blockSize", decoders.among(16, 32), field="block_size"),
            i32("firstScaleLane", decoders.among(0, 16), field="first_lane"),
            i32("firstScaleByte", decoders.between(0, 3), field="first_byte"),
        ],
        verify=all_of(
            one_of(source=f"8xf4E2M1FN/{FP8}! 16x{FP6}!", scale="4xf8E8M0FNU!", result="8/16xf32/f16/bf16!"),
            _verify_packed_matrix,
        ),
        traits=Trait.PURE | Trait.WAVE_UNIFORM,
    ),
    Row(
        "amdgpu.packed_trunc_2xfp8", "Rounds two floats into one half of four packed 8-bit floats.",
        f"lhs: f32, rhs?: f32, {_PACKED_INTO}", "lhs result destination", _index("wordIndex", 1),
        verify=one_of(result=f"4x{_ANY_FP8}!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.packed_scaled_trunc", "Scales and rounds two floats into packed small floats.",
        f"source: any, scale: f32, {_PACKED_INTO}", "source result destination", _index("index", 7),
        verify=one_of(source="1/2xf32/f16/bf16", result=f"4x{FP8}! 8xf4E2M1FN!"), traits=Trait.DETERMINED,
    ),
    Row(
        "amdgpu.packed_stoch_round_fp8", "Rounds a float at random into one of four packed 8-bit floats.",
        f"source: f32, seed: i32, {_PACKED_INTO}", "source result destination", _index("storeIndex", 3),
        verify=one_of(result=f"4x{_ANY_FP8}!"), traits=Trait.DETERMINED,
    ),
]  # fmt: skip
