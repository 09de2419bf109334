"""What the evaluators of all loads, stores and atomics have in common. Each takes a leading axis over threads too."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.forms import (
    Declined,
)
from mlirvec.ir.types import width_of
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import Format, scalar_of
from mlirvec.numerics.lanes import (
    Array,
    Lanes,
    defined,
    first_lane,
    in_lane,
)
from mlirvec.numerics.reductions import running
from mlirvec.numerics.scalar_functions import binary, combiner

_MOST_ROUNDS = 64


def starts(indices: Sequence[Lanes]) -> list[Any]:
    """Each is a number, or an array with one for each thread."""
    return [
        int(index.data) if index.poison is None and not index.data.ndim else defined(index, "an index").astype(np.int64)
        for index in indices
    ]


def check_alignment(alignment: int | None, base: MemRef, indices: Sequence[Any], active: Any = True) -> None:
    """Every allocation counts as aligned to any size, so only a promise that cannot hold is refused."""
    size = base.buffer.data.itemsize * math.prod(base.element_shape)
    # Where LLVM pads an element, its place in bytes is not ours.
    if not alignment or size & (size - 1):
        return
    lanes = (1,) * (max(map(np.ndim, [active, *indices])) - len(base.threads))
    shape = np.broadcast_shapes(base.threads + lanes, np.shape(active), *map(np.shape, indices))
    places = base.buffer.start + base.places(indices, shape) * size
    if (wrong := (places % alignment != 0) & active).any():
        raise UndefinedBehaviour(
            f"this promises an alignment of {alignment} bytes, but the address{in_lane(wrong)} is byte"
            f" {places[first_lane(wrong)]} of its buffer"
        )


def stated_alignment(site: Site, group: str = "base") -> int | None:
    """None too for elements below a byte, since it depends on the pipeline whether they are packed."""
    alignment: int | None = site.op.properties.get("alignment")
    return alignment if alignment and width_of(scalar_of(site.op.type(group))) >= 8 else None


def load_element(base: MemRef, indices: Sequence[Any]) -> Lanes:
    return base.gather(indices, base.threads) if base.threads else base.load(indices)


def store_element(value: Lanes, base: MemRef, indices: Sequence[Any]) -> None:
    if base.threads:
        base.scatter(indices, base.threads, value)
    else:
        base.store(indices, value)


def _in_turn(kind: str, stored: Format, places: Array, first: Array, terms: Array) -> tuple[Array, Array]:
    """For each term, what its element holds just before it, and after the last term for that element."""
    order = np.argsort(places, kind="stable")
    begins = np.flatnonzero(np.diff(places[order], prepend=-1))
    lengths, combine = np.diff(begins, append=len(order)), binary(kind, stored)
    totals, before = first[order[begins]], np.empty_like(first)
    for group in np.flatnonzero(lengths > _MOST_ROUNDS):
        members = order[begins[group] : begins[group] + lengths[group]]
        steps = np.concatenate([totals[group : group + 1], terms[members]])
        steps = steps if kind == "assign" else running(kind, stored, Lanes(steps)).data
        before[members], totals[group] = steps[:-1], steps[-1]
    for turn in range(min(lengths.max(), _MOST_ROUNDS)):
        groups = np.flatnonzero((lengths > turn) & (lengths <= _MOST_ROUNDS))
        members = order[begins[groups] + turn]
        before[members] = totals[groups]
        totals[groups] = combine(totals[groups], terms[members])
    after = np.empty_like(first)
    after[order] = np.repeat(totals, lengths)
    return before, after


def update(reach: Reach, value: Lanes, kind: str, stored: Format) -> Lanes:
    """An atomic read, combination and write, which gives the old value. Threads that meet in an element take turns."""
    buffer, term = reach.buffer, reach.picked(value)
    old = buffer.read(reach.addresses, reach.rows, is_atomic=True)
    copies = buffer.allocation.copies
    places = np.ravel(buffer.in_copies(copies, reach.addresses, reach.rows) if copies else reach.addresses)
    if reach.rows is None or len(np.unique(places)) == len(places):
        new = combiner(kind, stored)(old, term)
    elif old.poison is not None or term.poison is not None:
        raise Declined
    else:
        turns = _in_turn(kind, stored, places, np.ravel(old.data), np.ravel(term.data))
        old, new = (Lanes(each.reshape(old.shape)) for each in turns)
    buffer.write(reach.addresses, new, reach.rows, is_atomic=True)
    return reach.filled(old)
