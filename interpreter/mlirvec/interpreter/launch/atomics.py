"""Atomic updates by many threads at once. Those that meet in an element take turns, in their order."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirvec.interpreter.core.memory import Reach
from mlirvec.interpreter.launch.forms import Declined
from mlirvec.numerics.lanes import Array, Lanes

_MOST_ROUNDS = 64


def elements_of(reach: Reach) -> Array:
    """A number for each scalar that is reached, which tells copies of LDS and of the stack apart."""
    copies = reach.buffer.allocation.copies
    return np.ravel(reach.buffer.in_copies(copies, reach.addresses, reach.rows) if copies else reach.addresses)


def queues(elements: Array) -> tuple[Array, Array, Array]:
    """An order that puts equal elements in a row; and the start and length of each such queue, the longest first."""
    order = np.argsort(elements, kind="stable")
    begins = np.flatnonzero(np.diff(elements[order], prepend=-1))
    lengths = np.diff(begins, append=len(order))
    longest = np.argsort(-lengths, kind="stable")
    return order, begins[longest], lengths[longest]


def _in_turn(
    elements: Array, first: Array, terms: Sequence[Array], combine: Callable[..., Lanes],
    accumulate: Callable[[Lanes], Lanes] | None,
) -> tuple[Array, Array]:  # fmt: skip
    """For each thread, what its element holds just before its turn, and after all turns."""
    order, begins, lengths = queues(elements)
    totals, before = first[order[begins]], np.empty_like(first)
    done = 0
    while accumulate and done < len(lengths) and lengths[done] > _MOST_ROUNDS:
        members = order[begins[done] : begins[done] + lengths[done]]
        steps = accumulate(Lanes(np.concatenate([totals[done : done + 1], terms[0][members]]))).data
        before[members], totals[done] = steps[:-1], steps[-1]
        done += 1
    shortfalls = -lengths
    for turn in range(lengths[done] if done < len(lengths) else 0):
        waiting = slice(done, np.searchsorted(shortfalls, -turn))
        members = order[begins[waiting] + turn]
        before[members] = totals[waiting]
        totals[waiting] = combine(Lanes(totals[waiting]), *(Lanes(term[members]) for term in terms)).data
    by_element = np.argsort(begins)
    after = np.empty_like(first)
    after[order] = np.repeat(totals[by_element], lengths[by_element])
    return before, after


def update_atomically(
    reach: Reach,
    operands: Sequence[Lanes],
    combine: Callable[..., Lanes],
    accumulate: Callable[[Lanes], Lanes] | None = None,
) -> Lanes:
    """Writes what `combine` makes of the old value and the operands, lane by lane, and gives the old value.

    `accumulate` gives all the steps of a long queue at once, from its first value and its one operand's.
    """
    old, terms = reach.buffer.read(reach.addresses, reach.rows, is_atomic=True), list(map(reach.picked, operands))
    if reach.rows is None or len(np.unique(elements := elements_of(reach))) == len(elements):
        new = combine(old, *terms)
    elif any(each.poison is not None for each in (old, *terms)):
        raise Declined
    else:
        turns = _in_turn(elements, np.ravel(old.data), [np.ravel(term.data) for term in terms], combine, accumulate)
        old, new = (Lanes(each.reshape(old.shape)) for each in turns)
    reach.buffer.write(reach.addresses, new, reach.rows, is_atomic=True)
    return reach.filled(old)
