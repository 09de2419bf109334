"""Evaluators of the `rocdl` ops that tell a thread where it is, make it wait, or exchange values in a wave."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirvec.dialects.amdgpu.lanes import DPP_CONTROLS
from mlirvec.dialects.llvm.stand_ins import as_op
from mlirvec.dialects.rocdl import FUNCTIONS, INTRINSICS, controls_of
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.interpreter.core.registry import BUILDERS, Evaluator, builds, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import as_it_is
from mlirvec.interpreter.launch.meetings import (
    ALL_MEMORY,
    by_thread,
    first_rows,
    from_lanes,
    meet,
    pass_barrier,
    refuse,
)
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import collapsed, handed_over, numbers, rows, stacked
from mlirvec.interpreter.ops.amdgpu.lanes import require, zero_like
from mlirvec.ir.attributes import UNIT, NumberAttribute, integers
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import I32, Attribute
from mlirvec.numerics.causes import UNTRACED
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import floats_of, integers_of
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, Struct, select
from mlirvec.numerics.scalar_functions import combiner, lanewise

_ROW = 16
_WHOLE_BLOCK = -1
_SHIFTS = ("row_shl", "row_shr", "row_ror", "row_share", "row_xmask")
_QUERIES: dict[str, Callable[[Threads], Sequence[Any]]] = {
    "workitem.id": lambda threads: threads.id,
    "workgroup.id": lambda threads: threads.block,
    "workgroup.dim": lambda threads: threads.grid.threads,
    "grid.dim": lambda threads: threads.grid.blocks,
}


def controls(site: Site) -> dict[str, int]:
    """The op's constants, once it is known that the target has it."""
    if families := INTRINSICS[site.op.kind].families:
        require(site, *families)
    try:
        return controls_of(site.op)
    except ValueError as error:
        raise CannotRun(str(error)) from None


def stated_range(op: Operation) -> tuple[int, int] | None:
    """The lowest number that an id may be, and the first that it may not."""
    written = op.attributes.get("range")
    found = written and re.search(r",\s*(-?\d{1,19})\s*,\s*(-?\d{1,19})\s*>", str(written.value))
    return (int(found[1]), int(found[2])) if found and int(found[1]) < int(found[2]) else None


@evaluates("rocdl.wavefrontsize", *(f"rocdl.{name}.{axis}" for name in _QUERIES for axis in "xyz"), threads=as_it_is)
def _query(site: Site) -> Any:
    threads, (name, _, axis) = running_threads(site), site.op.kind.removeprefix("rocdl.").rpartition(".")
    number = np.broadcast_to(
        _QUERIES[name](threads)["xyz".index(axis)] if name else threads.grid.wave_size, len(threads)
    )
    if bounds := stated_range(site.op):
        refuse(
            threads, (number < bounds[0]) | (number >= bounds[1]), "thread",
            lambda row: f"{site.op.name} is {number[row]}, but its range is from {bounds[0]} to below {bounds[1]}",
        )  # fmt: skip
    return collapsed(stacked(threads, Lanes(integers_of(site.op.type("result")).wrap(number))))


@evaluates("rocdl.mbcnt.lo", "rocdl.mbcnt.hi", threads=as_it_is)
def _count_before(site: Site, bits: Any, start: Any) -> Any:
    threads, word = running_threads(site), integer_format(32)
    is_before = np.arange(32) + 32 * site.op.kind.endswith("hi") < threads.lane[:, None]
    counted = lanewise(lambda data: word.wrap((word.to_bits(data) * is_before).sum(axis=1)))(rows(bits, threads))
    return stacked(threads, combiner("add", word)(counted, rows(start, threads)))


def _fenced(barrier: Operation) -> Sequence[str]:
    """The memory that the fence before a barrier names. A barrier without one counts as ordering all."""
    assert barrier.block
    before = barrier.block.ops[: next(at for at, op in enumerate(barrier.block.ops) if op.span == barrier.span)]
    last = next((op for op in reversed(before) if op.kind != "rocdl.s.barrier.signal"), None)
    tags = last.attributes.get("llvm.mmra") if last and last.kind == "llvm.fence" else None
    named = re.findall(r'"amdgpu-(?:synchronize-)?as"\s*:\s*"(local|global)"', str(tags.value)) if tags else []
    return [{"local": "workgroup"}.get(name, name) for name in named] or ALL_MEMORY


@builds("rocdl.barrier", "rocdl.s.barrier", "rocdl.s.barrier.wait", threads=as_it_is)
def _barrier(site: Site) -> Evaluator:
    if controls(site).get("id", _WHOLE_BLOCK) != _WHOLE_BLOCK:
        raise CannotRun(f"only the barrier of the whole block, which has the id {_WHOLE_BLOCK}, can be evaluated")
    fenced = _fenced(site.op)

    def wait(*_: object) -> None:
        try:
            pass_barrier(site, fenced)
        except UndefinedBehaviour as fault:
            if site.op.kind == "rocdl.barrier":
                raise
            meet(site, "wave")
            # The hardware only counts the waves, so they may meet at different barriers.
            raise CannotRun(f"waves that wait at different barriers cannot be evaluated: {fault.message}") from None

    return wait


@builds(
    "rocdl.s.barrier.signal", "rocdl.s.waitcnt", "rocdl.asyncmark", "rocdl.wait.asyncmark", "rocdl.s.setprio",
    "rocdl.s.sleep", "rocdl.s.nop", "rocdl.iglp.opt", "rocdl.sched.barrier", "rocdl.sched.group.barrier",
    *(f"rocdl.s.wait.{name}cnt" for name in ("ds", "load", "store", "exp")), threads=as_it_is,
)  # fmt: skip
def _no_effect(site: Site) -> Evaluator:
    """Ops run in order here, and an access is done as soon as it starts."""
    controls(site)
    return lambda *_: None


@evaluates("rocdl.ballot", threads=as_it_is)
def _ballot(site: Site, condition: Any) -> Any:
    threads = meet(site, "wave", whole=False)
    votes, (firsts, wave) = rows(condition, threads), np.unique(first_rows(threads, "wave"), return_inverse=True)
    bits = np.bitwise_or.reduceat((votes.data != 0).astype(np.int64) << threads.lane, firsts)
    result = Lanes(integers_of(site.op.type("result")).wrap(bits[wave].view(np.uint64)))
    return stacked(threads, result.poisoned(np.logical_or.reduceat(votes.poison_mask(), firsts)[wave], UNTRACED))


@evaluates("rocdl.readfirstlane", threads=as_it_is)
def _read_first_lane(site: Site, source: Any) -> Any:
    threads = meet(site, "wave", whole=False)
    return handed_over(source, threads, first_rows(threads, "wave"), threads)


def _of_first_lane(threads: Threads, value: Any, role: str) -> Array:
    """An operand that the instruction takes from a scalar register."""
    found = numbers(handed_over(value, threads, first_rows(threads, "wave"), threads), role)
    return np.broadcast_to(np.asarray(found, np.int64), len(threads))


@evaluates("rocdl.readlane", threads=as_it_is)
def _read_lane(site: Site, source: Any, lane: Any) -> Any:
    """A lane that is not active has no value here, which is poison."""
    threads = meet(site, "wave", whole=False)
    wanted = _of_first_lane(threads, lane, "the lane") % threads.grid.wave_size
    return from_lanes(threads, source, wanted, zero_like(threads, source).poisoned(True))


@evaluates("rocdl.ds_bpermute", threads=as_it_is)
def _permute(site: Site, address: Any, source: Any) -> Any:
    threads = meet(site, "wave", whole=False)
    wanted = (np.asarray(numbers(address, "the address")) >> 2) % threads.grid.wave_size
    return from_lanes(threads, source, wanted, zero_like(threads, source))


@evaluates("rocdl.ds_swizzle", threads=as_it_is)
def _swizzle(site: Site, source: Any, _: Any) -> Any:
    threads, pattern = meet(site, "wave", whole=False), constant_integer(site.op.operands["pattern"][0])
    lane = threads.lane
    if pattern is None or pattern >> 8 & 0xFF > 0x80:
        raise CannotRun("only a swizzle by constant bit masks, or within four lanes, can be evaluated")
    if pattern & 0x8000:
        wanted = lane - lane % 4 + (pattern >> 2 * (lane % 4) & 3)
    else:
        wanted = lane - lane % 32 + (((lane & pattern) | pattern >> 5) ^ pattern >> 10) % 32
    return from_lanes(threads, source, wanted, zero_like(threads, source))


def dpp_stand_in(site: Site) -> Site:
    """The op as an `amdgpu.dpp`."""
    given = controls(site)
    control = given["dppCtrl"]
    argument: Attribute = UNIT
    kind = next(
        (name for name, first in DPP_CONTROLS.items() if 0 <= control - first < (_ROW if name in _SHIFTS else 1)), None
    )
    if 0 <= control <= 0xFF:
        kind, argument = "quad_perm", integers([control >> 2 * place & 3 for place in range(4)])
    elif kind is None:
        raise CannotRun(f"there is no DPP pattern {control:#x}")
    elif kind in _SHIFTS:
        argument = NumberAttribute(control % _ROW)
    if kind == "row_xmask":
        require(site, "RDNA3", "RDNA4", what=kind)
    masks = {"row_mask": given["rowMask"], "bank_mask": given["bankMask"], "bound_ctrl": bool(given["boundCtrl"])}
    return Site(as_op(site.op, "amdgpu.dpp", None, kind=kind, permArgument=argument, **masks), site.machine)


@builds("rocdl.update.dpp", threads=as_it_is)
def _dpp(site: Site) -> Evaluator:
    move = BUILDERS["amdgpu.dpp"](dpp_stand_in(site))
    return lambda old, source, _: move(old, source)


def _if_inactive(given: dict[str, int], threads: Threads, old: Any) -> Any:
    """What a lane gets whose source is not active. With `fi` that is a register which we do not have."""
    zero = zero_like(threads, old)
    return zero.poisoned(True) if given["fi"] else zero if given["boundControl"] else old


@evaluates("rocdl.permlanex16", threads=as_it_is)
def _across_rows(site: Site, old: Any, source: Any, low: Any, high: Any, _: Any) -> Any:
    given, threads = controls(site), meet(site, "wave", whole=False)
    column = threads.lane % _ROW
    selectors = np.where(column < 8, *(_of_first_lane(threads, each, "a selector") for each in (low, high)))
    wanted = (threads.lane - column ^ _ROW) + (selectors >> 4 * (column % 8) & 15)
    return from_lanes(threads, source, wanted, _if_inactive(given, threads, old))


@evaluates("rocdl.permlane16.swap", "rocdl.permlane32.swap", threads=as_it_is)
def _swap(site: Site, lhs: Any, rhs: Any, _: Any) -> Struct:
    given, threads, size = controls(site), meet(site, "wave", whole=False), 16 if "16" in site.op.kind else 32

    def swapped(own: Any, other: Any, is_taken: Array) -> Any:
        taken = rows(from_lanes(threads, other, threads.lane ^ size, _if_inactive(given, threads, own)), threads)
        return stacked(threads, select(by_thread(is_taken, taken), taken, rows(own, threads)))

    is_odd = threads.lane & size != 0
    return Struct((I32, I32), (swapped(lhs, rhs, is_odd), swapped(rhs, lhs, ~is_odd)))


_FORMULAS: dict[str, Callable[[Array], Array]] = {
    "exp2": np.exp2, "log": np.log2, "rcp": np.reciprocal, "sqrt": np.sqrt, "rsq": lambda number: 1 / np.sqrt(number),
}  # fmt: skip


@builds(*(f"rocdl.{name}" for name in FUNCTIONS))
def _function(site: Site) -> Evaluator:
    """Correctly rounded, where the instruction may be a unit in the last place off."""
    stored, formula = floats_of(site.op.type("result")), _FORMULAS[site.op.kind.removeprefix("rocdl.")]
    return lanewise(lambda data: stored.round(formula(widened(data))))


@evaluates("rocdl.fmed3")
def _median(site: Site, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """With a NaN among them, it is the smallest of the others."""
    lowest, highest = (combiner(kind, floats_of(site.op.type("result"))) for kind in ("minnumf", "maxnumf"))
    has_nan = np.logical_or.reduce([np.isnan(widened(each.data)) for each in (a, b, c)])
    return select(has_nan, lowest(lowest(a, b), c), highest(lowest(a, b), lowest(highest(a, b), c)))
