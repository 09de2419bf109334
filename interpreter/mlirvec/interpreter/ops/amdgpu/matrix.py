"""The evaluator of MFMA and WMMA: gathers each wave's fragments into matrices, multiplies, and deals the result out.

Every array here has a first axis over the waves.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mlirvec.amdgpu.matrix.instructions import Instruction, NoInstruction, instruction_of
from mlirvec.amdgpu.matrix.layouts import Layout
from mlirvec.dialects.amdgpu.matrix import is_unsigned
from mlirvec.interpreter.core.registry import Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    as_it_is,
    to_rows,
)
from mlirvec.interpreter.launch.meetings import (
    meet,
    refuse,
    wave_sizes,
)
from mlirvec.interpreter.launch.threads import running_threads
from mlirvec.interpreter.launch.varying import (
    stacked,
)
from mlirvec.ir.types import IntegerType
from mlirvec.numerics.causes import UNTRACED
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat, float_format, widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    all_poison,
    move,
    reshaped,
    select,
)
from mlirvec.numerics.scalar_functions import lanewise

_SCALED_RUN = 32
"""So many elements along K share a scale."""
# From a lane to the one whose fragment of B it uses.
_B_LANES: dict[str, Callable[[Array], Array]] = {
    "none": lambda lane: lane,
    "bcast_first_32": lambda lane: lane % 32,
    "bcast_second_32": lambda lane: lane % 32 + 32,
    "rotate_16_right": lambda lane: (lane + 16) % 64,
    "bcast_first_16": lambda lane: lane % 16,
    "bcast_second_16": lambda lane: lane % 16 + 16,
    "bcast_third_16": lambda lane: lane % 16 + 32,
    "bcast_fourth_16": lambda lane: lane % 16 + 48,
}


@cache
def _places(layout: Layout) -> Array:
    """By lane and slot, where that element is in the flattened matrix."""
    element = np.broadcast_arrays(*layout.element(np.arange(layout.lanes)[:, None], np.arange(layout.slots)))
    return np.asarray(np.ravel_multi_index(tuple(element), layout.shape))


@cache
def _holders(layout: Layout) -> Array:
    """For each element of the matrix, a slot that has it, counted through all lanes."""
    holders = np.zeros(math.prod(layout.shape), np.intp)
    holders[_places(layout).ravel()] = np.arange(layout.lanes * layout.slots)
    return holders.reshape(layout.shape)


def _matrix(site: Site, fragments: Lanes, layout: Layout) -> Lanes:
    matrix = move(lambda data: data.reshape(len(data), -1)[:, _holders(layout)], fragments)
    if matrix.data.size < fragments.data.size:
        held = _fragments(matrix, layout)
        same = (held.data == fragments.data) | ((held.data != held.data) & (fragments.data != fragments.data))
        differs, half = ~(same | held.poison_mask() | fragments.poison_mask()), layout.lanes // 2
        refuse(
            running_threads(site), differs.any(axis=2).ravel(), "wave",
            lambda row: f"lanes {row % half} and {row % half + half} must hold the same fragments of A and B,"
            " but differ",
        )  # fmt: skip
    return matrix


def _fragments(matrix: Lanes, layout: Layout) -> Lanes:
    return move(lambda data: data.reshape(len(data), -1)[:, _places(layout)], matrix)


def _flushes_subnormals(site: Site, instruction: Instruction) -> bool:
    return site.machine.settings.target.family == "CDNA2" and instruction.lhs in ("f16", "bf16")


def _flushed(numbers: Array, stored: FloatFormat) -> Array:
    return np.where(np.abs(numbers) < stored.smallest_normal, np.copysign(0.0, numbers), numbers)


def _numbers(site: Site, instruction: Instruction, group: str, fragments: Lanes) -> Lanes:
    """By lane and slot, as float64, which holds any sum of the integers exactly too."""
    stored, flat = format_of(site.op.type(group)), reshaped(fragments, (*fragments.shape[:2], -1))
    if isinstance(site.op.type(group), IntegerType):
        octets = np.ascontiguousarray(flat.data, f"<i{stored.width // 8}").view(np.int8)
        return Lanes(widened(octets)).spoiled_by(flat)
    if not isinstance(stored, FloatFormat):
        return lanewise(lambda data: widened(stored.unsigned(data) if is_unsigned(site.op, group) else data))(flat)
    return lanewise(
        lambda data: _flushed(widened(data), stored) if _flushes_subnormals(site, instruction) else widened(data)
    )(flat)


def _expanded(site: Site, instruction: Instruction, packed: Lanes, indices: Lanes) -> Lanes:
    """A sparse A stores two of every four elements along K. Two bits for each say which."""
    layout, slots, waves = instruction.a, instruction.a.slots, len(packed.data)
    words = np.ascontiguousarray(indices.data).view("<u4").reshape(waves, -1, 1).astype(np.int64)
    first_bit = 0 if site["cbsz"] else site["abid"] * 2 * slots % 32
    choices = Lanes((words >> (first_bit + 2 * np.arange(slots))) & 3)
    is_doubtful = indices.poison_mask().reshape(waves, layout.lanes, -1).any(2, keepdims=True)
    chosen = _matrix(site, choices.poisoned(is_doubtful), layout)
    dense = np.zeros((waves, 1, instruction.m, instruction.k))
    row_starts = np.arange(waves * instruction.m).reshape(waves, 1, -1, 1) * instruction.k
    np.add.at(dense.reshape(-1), row_starts + chosen.data + np.arange(layout.shape[2]) // 2 * 4, packed.data)
    return Lanes(dense).poisoned((packed.poison_mask() | chosen.poison_mask()).any(3, keepdims=True), UNTRACED)


def _scales(scales: Lanes, index: int, size: int) -> Lanes:
    """By row of A or column of B, and by K. The lanes go down the rows, and then along K."""
    if scales.data.ndim == 2 and index:
        raise CannotRun(f"a single scale has no byte {index}")
    chosen = lanewise(widened)(move(lambda data: data if data.ndim == 2 else data[..., index], scales))
    return move(lambda data: data.reshape(len(data), 1, -1, size).swapaxes(2, 3).repeat(_SCALED_RUN, 3), chosen)


def _factors(site: Site, instruction: Instruction, lhs: Lanes, rhs: Lanes, extras: list[Lanes]) -> tuple[Lanes, Lanes]:
    if (pattern := site.op.properties.get("blgp", "none")) != "none":
        rhs = move(lambda data: data[:, _B_LANES[pattern](np.arange(instruction.b.lanes))], rhs)
    a = _matrix(site, _numbers(site, instruction, "lhs", lhs), instruction.a)
    b = _matrix(site, _numbers(site, instruction, "rhs", rhs), instruction.b)
    if instruction.is_sparse:
        return _expanded(site, instruction, a, extras[0]), b
    if extras:
        a = lanewise(np.multiply)(a, _scales(extras[0], site["scalesIdxA"], instruction.m))
        b_scales = _scales(extras[1], site["scalesIdxB"], instruction.n)
        return a, lanewise(np.multiply)(b, move(lambda data: data.swapaxes(2, 3), b_scales))
    if instruction.drops_precision:
        cut = lanewise(lambda data: widened(float_format("tf32").round(data, "toward_zero")))
        return cut(a), cut(b)
    if sharing := site.op.properties.get("cbsz"):
        a = move(lambda data: data[:, (np.arange(instruction.blocks) >> sharing << sharing) + site["abid"]], a)
    return a, b


def _multiply(site: Site, instruction: Instruction, lhs: Lanes, rhs: Lanes, acc: Lanes, *extras: Lanes) -> Lanes:
    """Takes and gives the operands by lane. The sum is rounded once."""
    get, layout, stored = site.op.properties.get, instruction.d, format_of(site.op.type("acc"))
    used = np.arange(layout.length) % layout.spacing == get("subwordOffset", 0)
    a, b = _factors(site, instruction, lhs, rhs, list(extras))
    c = _matrix(site, move(lambda data: data[..., used], _numbers(site, instruction, "acc", acc)), layout)
    left, right, addend = (
        -each.data if get(f"negate{name}") else each.data for name, each in zip("ABC", (a, b, c), strict=True)
    )
    # A library's matmul may fuse and reorder, which only a sum in float64 itself would show.
    total = (left[..., None] * right[:, :, None]).sum(3) if instruction.acc == "f64" else left @ right
    total = total + addend
    if isinstance(stored, FloatFormat):
        data = stored.round(_flushed(total, stored) if _flushes_subnormals(site, instruction) else total)
    else:
        data = stored.wrap((np.clip(total, stored.lowest, stored.highest) if get("clamp") else total).astype(np.int64))
    spoiled = a.poison_mask().any(3, keepdims=True) | b.poison_mask().any(2, keepdims=True) | c.poison_mask()
    result = _fragments(Lanes(data, spoiled), layout)
    if layout.spacing > 1:
        spaced = move(lambda data: data.repeat(layout.spacing, 2), result)
        result = select(used, spaced, all_poison(spaced.shape, data.dtype))
    return reshaped(result, acc.shape)


@builds("amdgpu.mfma", "amdgpu.scaled_mfma", "amdgpu.sparse_mfma", "amdgpu.wmma", threads=as_it_is)
def _matrix_op(site: Site) -> Evaluator:
    try:
        instruction = instruction_of(site.op, site.machine.settings.target)
    except NoInstruction as reason:
        raise CannotRun(str(reason)) from None
    lanes = instruction.d.lanes

    def evaluate(*operands: Any) -> Any:
        threads = meet(site, "wave")
        present = wave_sizes(threads)
        refuse(
            threads,
            present != lanes,
            "wave",
            lambda row: f"{instruction.name} takes {lanes} lanes, but the wave has {present[row]}",
        )
        by_wave = (reshaped(each, (-1, lanes, *each.shape[1:])) for each in to_rows(operands, threads))
        result = _multiply(site, instruction, *by_wave)
        return stacked(threads, reshaped(result, (-1, *result.shape[2:])))

    return evaluate
