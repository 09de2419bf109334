"""What the evaluators of all loads, stores and atomics have in common. Each takes a leading axis over threads too."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, Reach
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.atomics import update_atomically
from mlirvec.ir.types import width_of
from mlirvec.numerics.faults import UndefinedBehaviour
from mlirvec.numerics.formats import Format, scalar_of, to_pattern
from mlirvec.numerics.lanes import (
    Lanes,
    defined,
    first_lane,
    in_lane,
    select,
)
from mlirvec.numerics.reductions import running
from mlirvec.numerics.scalar_functions import combiner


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


def update(reach: Reach, value: Lanes, kind: str, stored: Format) -> Lanes:
    """An atomic update of one of the kinds of `arith`, which gives the old value."""
    accumulate = (lambda steps: steps) if kind == "assign" else partial(running, kind, stored)
    return update_atomically(reach, [value], combiner(kind, stored), accumulate)


def compare_and_swap(reach: Reach, compared: Lanes, new: Lanes, stored: Format) -> Lanes:
    """Of scalars, which are compared by their bits. Gives the old value."""

    def swap(old: Lanes, compared: Lanes, new: Lanes) -> Lanes:
        is_equal = to_pattern(old.data, stored) == to_pattern(compared.data, stored)
        return select(is_equal, new, old).spoiled_by(old, compared)

    return update_atomically(reach, [compared, new], swap)
