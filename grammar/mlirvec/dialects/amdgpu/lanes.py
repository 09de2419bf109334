"""The `amdgpu` ops that exchange values between the lanes of a wave, and that make them wait."""

from mlirvec.dialects.shared.properties import i32
from mlirvec.dialects.shared.upgrades import newer_words
from mlirvec.ir.attributes import UNIT
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import is_scalar, width_of

_DPP_KINDS = (
    "quad_perm row_shl row_shr row_ror wave_shl wave_shr wave_ror wave_rol row_mirror row_half_mirror row_bcast_15"
    " row_bcast_31"
)
SCHEDULING_BITS = (
    "non_mem_non_sideffect", "valu", "salu", "mfma_wmma", "all_vmem", "vmem_read", "vmem_write", "all_ds", "ds_read",
    "ds_write", "transcendental",
)  # fmt: skip
"""The kinds of instruction in a scheduling mask, from the lowest bit on."""
_SCHEDULED = " ".join(("none", "all", *SCHEDULING_BITS, "non_mem_non_sideeffect", "ldsdma"))
DPP_CONTROLS = {
    "row_shl": 0x100, "row_shr": 0x110, "row_ror": 0x120, "wave_shl": 0x130, "wave_rol": 0x134, "wave_shr": 0x138,
    "wave_ror": 0x13C, "row_mirror": 0x140, "row_half_mirror": 0x141, "row_bcast_15": 0x142, "row_bcast_31": 0x143,
    "row_share": 0x150, "row_xmask": 0x160,
}  # fmt: skip
"""The instruction's number for each kind but `quad_perm`. The steps of a shift, or a lane, are added to it."""
_BOUND_CONTROL = Property("bound_ctrl", decoders.boolean, False)


def _verify_dpp(op: Operation) -> None:
    type_, kind, argument = op.type("result"), op["kind"], op["permArgument"]
    if is_scalar(type_) and width_of(type_) > 64:
        raise Violation("type-kind", f"DPP moves 64 bits at most, not {type_}", "result")
    try:
        if kind == "quad_perm":
            if len(decoders.list_of(decoders.between(0, 3))(argument)) != 4:
                raise ValueError("a list of four lanes")
        elif kind in ("row_shl", "row_shr", "row_ror"):
            decoders.between(1, 15)(argument)
        else:
            decoders.unit(argument)
    except ValueError as error:
        raise Violation("attribute-value", f"the argument of {kind} must be {error}", "kind") from None


ROWS = [
    Row("amdgpu.lds_barrier", "Waits for all threads of the block, and for their LDS accesses only."),
    Row(
        "amdgpu.sched_barrier", "Lets only the listed kinds of instruction be scheduled across it.",
        properties=[Property("opts", decoders.flags(_SCHEDULED), field="allow")],
        spellings=[newer_words("opts", ("non_mem_non_sideeffect", "ldsdma"))],
    ),
    Row("amdgpu.memory_counter_wait", "Waits until few enough memory operations are in flight."),
    Row(
        "amdgpu.dpp", "The value of a neighbouring lane, by a fixed pattern.",
        "old: =result, source: =result"
        " -> result: any",
        "result",
        [
            Property("kind", decoders.enumeration(_DPP_KINDS)),
            Property("permArgument", decoders.anything, UNIT, "argument"),
            i32("row_mask", default=0xF), i32("bank_mask", default=0xF), _BOUND_CONTROL,
        ],
        verify=_verify_dpp, traits=Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.swizzle_bitmode", "The value of the lane whose number is this one's under three bit masks.",
        "source: =result -> result: lane_value", "result",
        [i32(f"{name}_mask", decoders.integer) for name in ("and", "or", "xor")], traits=Trait.CROSS_THREAD,
    ),
    Row(
        "amdgpu.permlane_swap", "Swaps values between neighbouring rows of 16 or 32 lanes.",
        "source: =result -> result: lane_value", "result",
        [
            i32("row_length", decoders.among(16, 32)), Property("fetch_inactive", decoders.boolean, False),
            _BOUND_CONTROL,
        ], traits=Trait.CROSS_THREAD,
    ),
]  # fmt: skip
