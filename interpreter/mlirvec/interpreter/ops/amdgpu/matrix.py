"""The evaluator of MFMA and WMMA: gathers the wave's fragments into matrices, multiplies, and deals the result out."""

from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from mlirvec.amdgpu.matrix.instructions import Instruction, NoInstruction, instruction_of
from mlirvec.amdgpu.matrix.layouts import Layout
from mlirvec.dialects.amdgpu.matrix import is_unsigned
from mlirvec.interpreter.core.registry import Evaluator, builds
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.threads import current_thread
from mlirvec.interpreter.ops.gpu.collectives import stacked, unstacked
from mlirvec.ir.types import IntegerType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat, float_format, widened
from mlirvec.numerics.formats import format_of, integers_of
from mlirvec.numerics.lanes import Array, Lanes, all_poison, first_lane, move, select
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
def _elements(layout: Layout) -> tuple[Array, ...]:
    """Indexes a matrix by lane and slot."""
    return tuple(np.broadcast_arrays(*layout.element(np.arange(layout.lanes)[:, None], np.arange(layout.slots))))


def _matrix(fragments: Lanes, layout: Layout) -> Lanes:
    def assemble(data: Array) -> Array:
        matrix = np.zeros(layout.shape, data.dtype)
        matrix[_elements(layout)] = data
        return matrix

    matrix = move(assemble, fragments)
    held = move(itemgetter(_elements(layout)), matrix)
    same = (held.data == fragments.data) | ((held.data != held.data) & (fragments.data != fragments.data))
    if (differs := ~(same | held.poison_mask() | fragments.poison_mask())).any():
        lane = first_lane(differs)[0] % (half := layout.lanes // 2)
        raise UndefinedBehaviour(f"lanes {lane} and {lane + half} must hold the same fragments of A and B, but differ")
    return matrix


def _numbers(site: Site, group: str, fragments: Lanes) -> Lanes:
    """By lane and slot, as float64 or int64."""
    stored, lanes = format_of(site.op.type(group)), len(fragments.data)
    if isinstance(site.op.type(group), IntegerType):
        data = fragments.data.astype(f"<i{stored.width // 8}").view(np.int8).reshape(lanes, -1)
        return Lanes(data.astype(np.int64)).poisoned(fragments.poison_mask()[:, None])
    flat = move(lambda data: data.reshape(lanes, -1), fragments)
    if isinstance(stored, FloatFormat):
        return lanewise(widened)(flat)
    return lanewise(lambda data: (stored.unsigned(data) if is_unsigned(site.op, group) else data).astype(np.int64))(
        flat
    )


def _expanded(site: Site, instruction: Instruction, packed: Lanes, indices: Lanes) -> Lanes:
    """A sparse A stores two of every four elements along K. Two bits for each say which."""
    layout, slots = instruction.a, instruction.a.slots
    words = np.ascontiguousarray(indices.data).view("<u4").reshape(-1, 1).astype(np.int64)
    first_bit = 0 if site["cbsz"] else site["abid"] * 2 * slots % 32
    choices = Lanes((words >> (first_bit + 2 * np.arange(slots))) & 3)
    positions = _matrix(choices, layout).data + np.arange(layout.shape[2]) // 2 * 4
    dense = np.zeros((1, instruction.m, instruction.k), packed.data.dtype)
    np.add.at(dense.reshape(-1), np.arange(instruction.m)[:, None] * instruction.k + positions, packed.data)
    doubtful = _matrix(choices.poisoned(indices.poison_mask().reshape(layout.lanes, -1).any(1, keepdims=True)), layout)
    return Lanes(dense).poisoned((packed.poison_mask() | doubtful.poison_mask()).any(2, keepdims=True))


def _scales(site: Site, scales: Lanes, index: int, size: int) -> Lanes:
    """By row of A or column of B, and by K. The lanes go down the rows, and then along K."""
    chosen = move(lambda data: data if data.ndim == 1 else data[:, index], scales)
    if scales.data.ndim == 1 and index:
        raise CannotRun(f"a single scale has no byte {index}")
    return move(lambda data: data.reshape(-1, size).T.repeat(_SCALED_RUN, 1)[None], lanewise(widened)(chosen))


def _factors(site: Site, instruction: Instruction, lhs: Lanes, rhs: Lanes, extras: list[Lanes]) -> tuple[Lanes, Lanes]:
    b_lanes = _B_LANES[site.op.properties.get("blgp", "none")](np.arange(instruction.b.lanes))
    a = _matrix(_numbers(site, "lhs", lhs), instruction.a)
    b = _matrix(move(itemgetter(b_lanes), _numbers(site, "rhs", rhs)), instruction.b)
    if instruction.is_sparse:
        return _expanded(site, instruction, a, extras[0]), b
    if extras:
        a = lanewise(np.multiply)(a, _scales(site, extras[0], site["scalesIdxA"], instruction.m))
        b_scales = _scales(site, extras[1], site["scalesIdxB"], instruction.n)
        return a, lanewise(np.multiply)(b, move(lambda data: data.swapaxes(1, 2), b_scales))
    if instruction.drops_precision:
        cut = lanewise(lambda data: widened(float_format("tf32").round(data, "toward_zero")))
        return cut(a), cut(b)
    if sharing := site.op.properties.get("cbsz"):
        a = move(itemgetter((np.arange(instruction.blocks) >> sharing << sharing) + site["abid"]), a)
    return a, b


def _multiply(site: Site, instruction: Instruction, lhs: Lanes, rhs: Lanes, acc: Lanes, *extras: Lanes) -> Lanes:
    """Takes and gives the operands by lane. The sum is rounded once."""
    get, layout = site.op.properties.get, instruction.d
    used = np.arange(layout.length) % layout.spacing == get("subwordOffset", 0)
    a, b = _factors(site, instruction, lhs, rhs, list(extras))
    c = _matrix(move(lambda data: data[:, used], _numbers(site, "acc", acc)), layout)
    left, right, addend = (
        -each.data if get(f"negate{name}") else each.data for name, each in zip("ABC", (a, b, c), strict=True)
    )
    total, stored = (left[..., None] * right[:, None]).sum(2) + addend, format_of(site.op.type("acc"))
    if isinstance(stored, FloatFormat):
        data = stored.round(total)
    else:
        limits = integers_of(site.op.type("acc"))
        data = stored.wrap(np.clip(total, limits.lowest, limits.highest) if get("clamp") else total)
    spoiled = a.poison_mask().any(2, keepdims=True) | b.poison_mask().any(1, keepdims=True) | c.poison_mask()
    fragments = move(lambda matrix: matrix[_elements(layout)].repeat(layout.spacing, 1), Lanes(data, spoiled))
    result = select(used, fragments, all_poison(fragments.shape, data.dtype))
    return move(lambda each: each.reshape(acc.shape), result)


@builds("amdgpu.mfma", "amdgpu.scaled_mfma", "amdgpu.sparse_mfma", "amdgpu.wmma")
def _matrix_op(site: Site) -> Evaluator:
    try:
        instruction = instruction_of(site.op, site.machine.settings.target)
    except NoInstruction as reason:
        raise CannotRun(str(reason)) from None

    def combine(offers: dict[int, tuple[Lanes, ...]]) -> dict[int, Lanes]:
        if len(offers) != instruction.d.lanes:
            raise UndefinedBehaviour(
                f"{instruction.name} takes {instruction.d.lanes} lanes, but the wave has {len(offers)}"
            )
        return unstacked(_multiply(site, instruction, *map(stacked, zip(*offers.values(), strict=True))))

    def evaluate(*operands: Lanes) -> Any:
        return current_thread(site).meet(site, "wave", operands, combine)

    return evaluate
