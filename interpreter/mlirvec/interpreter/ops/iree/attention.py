"""The evaluator of `iree_linalg_ext.attention`."""

import numpy as np

from mlirvec.interpreter.core.memory import MemRef, contents
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.ir.types import F32
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import FloatFormat, widened
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.lanes import Array, Lanes


def _arranged(data: Array, loops: list[int], wanted: list[int]) -> Array:
    """With a dimension for each wanted loop, of size 1 where it has none."""
    data = np.asarray(data).transpose([loops.index(loop) for loop in wanted if loop in loops])
    return np.expand_dims(data, [axis for axis, loop in enumerate(wanted) if loop not in loops])


def _changed(site: Site, frame: Frame, scores: Array) -> Array:
    """What the region makes of each score."""
    block = site.op.regions[0].blocks[0]
    passed = [use.value for use in block.terminator.uses()] if block.terminator else []
    if [argument.type for argument in block.arguments] != [F32] or [each and each.type for each in passed] != [F32]:
        raise CannotRun(f"the region of this {site.op.name} must take and give one f32")
    if passed == block.arguments:
        return scores
    changed = [site.run(frame, [Lanes(score)])[0] for score in scores.astype(np.float32).ravel()]
    if any(each.poison is not None for each in changed):
        raise UndefinedBehaviour("the region makes a score poison")
    return np.reshape([float(each.data) for each in changed], scores.shape)


@evaluates("iree_linalg_ext.attention")
def _attention(site: Site, frame: Frame, ins: list[Lanes | MemRef], output: Lanes | MemRef) -> list[Lanes]:
    """It computes in f64 and rounds once, so that it is the reference for all that IREE may make of it."""
    maps, stored, values = site["indexing_maps"] or (), format_of(site.op.type("outs")), [*map(contents, ins), output]
    are_floats = all(isinstance(format_of(type_), FloatFormat) for type_ in site.op.types["ins"][:4])
    fits = len(ins) in (4, 5) and [len(each.selected) for each in maps] == [len(each.shape) for each in values]
    if not (fits and are_floats and isinstance(stored, FloatFormat) and all(m.is_projected_permutation for m in maps)):
        raise CannotRun(f"{site.op.name} cannot be evaluated as it is written")
    sizes: dict[int, int] = {}
    for loop, size in (
        pair for each, value in zip(maps, values, strict=True) for pair in zip(each.selected, value.shape, strict=True)
    ):
        if sizes.setdefault(loop, size) != size:
            raise UndefinedBehaviour(f"the operands give loop {loop} the sizes {sizes[loop]} and {size}")
    q, k, v, *_, out = loops = [each.selected for each in maps]
    pairs = sorted({*q, *k} - ({*q} & {*k} - {*v} - {*out}))
    keys = tuple(axis for axis, loop in enumerate(pairs) if loop in v and loop not in out)
    if not {*out} <= {*pairs, *v} or not all({*each} <= {*pairs} for each in loops[3:-1]):
        raise CannotRun(f"the maps of this {site.op.name} are not those of an attention")
    site.machine.spend(site.op, int(np.prod(site.machine.heap.check_size([sizes[loop] for loop in pairs]))))
    given = [contents(each) for each in values[:-1]]

    def numbers(place: int) -> Array:
        return widened(given[place].data)

    scores = np.einsum(numbers(0), q, numbers(1), k, pairs, optimize=True) * _arranged(numbers(3), loops[3], pairs)
    scores = _changed(site, frame, scores)
    if len(given) == 5:
        is_additive = isinstance(format_of(site.op.types["ins"][4]), FloatFormat)
        scores = scores + _arranged(
            numbers(4) if is_additive else np.where(given[4].data & 1, 0, -np.inf), loops[4], pairs
        )
    weights = np.exp(scores - scores.max(keys, keepdims=True, initial=np.finfo(np.float32).min))
    weights /= weights.sum(keys, keepdims=True)
    result = Lanes(stored.round(np.einsum(weights, pairs, numbers(2), v, out, optimize=True)))
    for value, its_loops in zip(given, loops, strict=False):
        if value.poison is not None:
            summed = tuple(axis for axis, loop in enumerate(its_loops) if loop not in out)
            reached = _arranged(np.asarray(value.poison.any(summed)), [loop for loop in its_loops if loop in out], out)
            result = result.poisoned(reached, value.causes()[0])
    if isinstance(output, MemRef):
        output.write_all(result)
    return [result] * len(site.op.results)
