"""Slices and reshapes, which memrefs and tensors have alike."""

from collections.abc import Sequence
from typing import TypeVar

from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.checks import check_length, check_mixed, check_same_element
from mlirvec.dialects.shared.properties import integers
from mlirvec.ir.diagnostics import Diagnostic, Doubt, Edit, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property
from mlirvec.ir.schema.spellings import OpText, old
from mlirvec.ir.types import MemRefType, ShapedType, Size, product, show_size

SLICE_OPERANDS = "offsets*: index, sizes*: index, strides*: index"
SLICE_PROPERTIES = [integers(f"static_{name}", name) for name in ("offsets", "sizes", "strides")]
REASSOCIATION = Property("reassociation", decoders.list_of(decoders.integers))
OUTPUT_SHAPE = Property("static_output_shape", decoders.integers, None, "sizes")
T = TypeVar("T")


def check_slice_lists(op: Operation, type_: ShapedType, offsets: int) -> None:
    for name, length in (("offsets", offsets), ("sizes", type_.rank), ("strides", type_.rank)):
        check_length(op, f"static_{name}", length, f"for {type_}")
        check_mixed(op, f"static_{name}", name)
        if name != "strides" and any(entry is not None and entry < 0 for entry in op.constants(f"static_{name}")):
            raise Violation("slice-range", f"{name} cannot be negative", f"static_{name}")


def check_slice(op: Operation, whole: str, part: str) -> None:
    """That the lists fit the whole, and that the part has their sizes, less some of size 1."""
    outer, inner = op.shaped(whole), op.shaped(part)
    check_slice_lists(op, outer, outer.rank)
    check_same_element(op, whole, part)
    sizes = op.constants("static_sizes")
    if slice_dimensions(op, part) is None:
        shape = "x".join(map(show_size, sizes))
        raise Violation(
            "slice-type",
            f"the slice has the shape {shape}, and only sizes of 1 may be left out of it, unlike in {inner}",
            part,
        )
    lists = zip(op.constants("static_offsets"), sizes, op.constants("static_strides"), outer.shape, strict=True)
    for axis, (offset, size, stride, limit) in enumerate(lists):
        if offset is None or limit is None:
            continue
        last = offset if size is None or stride is None else offset + (size - 1) * stride
        if max(offset, last) >= limit:
            message = f"this slice reaches index {max(offset, last)} of dimension {axis}, whose size is {limit}"
            raise Violation("slice-range", message, "static_offsets" if offset >= limit else "static_sizes")


def slice_dimensions(op: Operation, part: str) -> list[int] | None:
    """The dimensions of the slice that the part keeps."""
    sizes = op.constants("static_sizes")
    return kept_dimensions(sizes, op.shaped(part).shape, [size == 1 for size in sizes])


def kept_dimensions(full: Sequence[T], reduced: Sequence[T], droppable: Sequence[bool]) -> list[int] | None:
    """Which entries of `full` make up `reduced`, if leaving out droppable ones can give it."""
    ways: dict[int, list[int]] = {0: []}
    for axis, entry in enumerate(full):
        matched = {n + 1: [*kept, axis] for n, kept in ways.items() if n < len(reduced) and reduced[n] == entry}
        ways = {**matched, **ways} if droppable[axis] else matched
    return ways.get(len(reduced))


def check_reassociation(op: Operation, collapsed_group: str, expanded_group: str) -> None:
    collapsed, expanded, groups = op.shaped(collapsed_group), op.shaped(expanded_group), op["reassociation"]
    check_same_element(op, "source", "result")
    check_length(op, "reassociation", collapsed.rank, f"a group for each dimension of {collapsed}")
    if not groups:
        message = f"only sizes of 1 go with rank 0, so {expanded} does not"
        if isinstance(expanded, MemRefType) and any(size != 1 for size in expanded.shape):
            raise Violation("reassociation", message, expanded_group)
        if any(size not in (1, None) for size in expanded.shape):
            raise Doubt(message, expanded_group)
        return
    if [axis for group in groups for axis in group] != list(range(expanded.rank)) or not all(groups):
        message = f"the groups must list the dimensions of {expanded}, 0 to {expanded.rank - 1}, in order"
        raise Violation("reassociation", message, "reassociation")
    for axis, group in enumerate(groups):
        sizes = [expanded.shape[member] for member in group]
        size: Size = None if None in sizes else product(sizes)
        if collapsed.shape[axis] != size:
            message = (
                f"the group {list(group)} of {expanded} makes {show_size(size)},"
                f" but dimension {axis} of {collapsed} is {show_size(collapsed.shape[axis])}"
            )
            raise Violation("reassociation", message, "result")


def check_output_shape(op: Operation) -> str | None:
    """Returns what is wrong if the static sizes differ from the result's."""
    if op["static_output_shape"] is None:
        return None
    result = op.shaped("result")
    check_length(op, "static_output_shape", result.rank, f"one for each dimension of {result}")
    check_mixed(op, "static_output_shape", "sizes")
    for axis, (size, stated) in enumerate(zip(result.shape, op.constants("static_output_shape"), strict=True)):
        if size is not None and size != stated:
            return (
                f"dimension {axis} of {result} is {size}, but output_shape says"
                f" {'a value' if stated is None else stated}"
            )
    return None


def implied_output_shape(op: Operation, text: OpText) -> Diagnostic | None:
    if op["static_output_shape"] is not None:
        return None
    result, statements = op.shaped("result"), []
    sizes = [show_size(size) for size in result.shape]
    for axis, group in enumerate(op["reassociation"]):
        for member in (member for member in group if result.shape[member] is None):
            others = product(result.shape[other] for other in group if other != member)
            number, whole, divisor, sizes[member] = (
                text.fresh(f"{role}{axis}") for role in ("axis", "dim", "by", "size")
            )
            statements += [
                f"{number} = arith.constant {axis} : index",
                f"{whole} = {op.name.split('.')[0]}.dim {text.operand('source')}, {number} : {text.type('source')}",
                f"{divisor} = arith.constant {others} : index",
                f"{sizes[member]} = arith.divui {whole}, {divisor} : index",
            ]
    end = op.locate("reassociation")[1]
    is_implied = all(sum(result.shape[member] is None for member in group) <= 1 for group in op["reassociation"])
    fix = [text.before(*statements), Edit((end, end), f" output_shape [{joined(sizes)}]")]
    what = f"{op.name} without output_shape"
    return old(19, what, "list the result's sizes", op.name_span, fix if is_implied and not op.generic else [])


def check_reshape(op: Operation) -> None:
    """A reshape by a run-time list of sizes."""
    check_same_element(op, "source", "result")
    result, length = op.shaped("result"), op.shaped("shape").shape[0]
    if result.ranked and length != result.rank:
        message = (
            f"{result} needs a shape of {count(result.rank, 'entry')}, but {op.type('shape')} has {show_size(length)}"
        )
        raise Violation("rank", message, "shape")
