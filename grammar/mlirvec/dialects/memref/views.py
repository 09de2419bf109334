"""The `memref` ops that view memory in another way, or ask about a view."""

from dataclasses import replace

from mlirvec.dialects.memref.memory import check_identity_layouts, check_same_space
from mlirvec.dialects.shared.checks import all_of, check_dynamic_sizes, check_same_element, check_type
from mlirvec.dialects.shared.slices import (
    OUTPUT_SHAPE,
    REASSOCIATION,
    SLICE_OPERANDS,
    SLICE_PROPERTIES,
    check_output_shape,
    check_reassociation,
    check_reshape,
    check_slice,
    check_slice_lists,
    implied_output_shape,
    kept_dimensions,
    slice_dimensions,
)
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.diagnostics import Diagnostic, Violation
from mlirvec.ir.layouts import add, has_identity_layout, strided_layout
from mlirvec.ir.operations import Operation, WrittenType
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Property, Row
from mlirvec.ir.schema.spellings import OpText, newer, old
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType, Size, Type, product, shapes_agree, show_size, sizes_agree


def _strides(op: Operation, group: str) -> StridedLayout:
    layout = strided_layout(op.memref(group))
    if layout is None:
        raise Violation("layout", f"{op.name} needs a layout with strides, which {op.type(group)} does not have", group)
    return layout


def _clashing_strides(op: Operation) -> list[int]:
    """The dimensions in which a cast changes a known stride."""
    source, result = op.memref("source"), op.memref("result")
    if not (source.ranked and result.ranked) or source.layout == result.layout:
        return []
    pairs = zip(_strides(op, "source").strides, _strides(op, "result").strides, strict=True)
    return [axis for axis, (have, want) in enumerate(pairs) if not sizes_agree(have, want)]


def _verify_cast(op: Operation) -> None:
    source, result = op.memref("source"), op.memref("result")
    check_same_element(op, "source", "result")
    check_same_space(op)
    if not shapes_agree(source, result):
        message = f"a cast only adds or drops what is known of the shape, so {source} cannot become {result}"
        raise Violation("cast-shape", message, "result")
    if not (source.ranked and result.ranked) or source.layout == result.layout:
        return
    clashes = any(1 not in (source.shape[axis], result.shape[axis]) for axis in _clashing_strides(op))
    have, want = _strides(op, "source"), _strides(op, "result")
    if clashes or not sizes_agree(have.offset, want.offset):
        raise Violation("layout", f"a cast cannot change the layout from {have} to {want}", "result")


def _newer_cast(op: Operation, text: OpText) -> Diagnostic | None:
    if not (op.memref("source").ranked or op.memref("result").ranked):
        return newer("a cast between two unranked memrefs", op.locate("result"))
    return (
        newer("a cast that changes the stride of a size of 1", op.locate("result")) if _clashing_strides(op) else None
    )


def _verify_space_cast(op: Operation) -> None:
    check_type(op, "result", replace(op.memref("source"), space=op.memref("result").space), "only the space may change")


def _subview_strides(op: Operation) -> list[Size]:
    return [product(pair) for pair in zip(op.constants("static_strides"), _strides(op, "source").strides, strict=True)]


def subview_dimensions(op: Operation) -> list[int] | None:
    """The source's dimensions that the result keeps. Among sizes of 1, the strides tell which."""
    sizes = op.constants("static_sizes")
    full = list(zip(sizes, _subview_strides(op), strict=True))
    reduced = list(zip(op.memref("result").shape, _strides(op, "result").strides, strict=True))
    return kept_dimensions(full, reduced, [size == 1 for size in sizes])


def _verify_subview(op: Operation) -> None:
    check_same_space(op)
    layout, result = _strides(op, "source"), op.memref("result")
    check_slice(op, "source", "result")
    offset = layout.offset
    for start, stride in zip(op.constants("static_offsets"), layout.strides, strict=True):
        offset = add(offset, product([start, stride]))
    if _strides(op, "result").offset != offset or subview_dimensions(op) is None:
        strides = tuple(_subview_strides(op)[axis] for axis in slice_dimensions(op, "result") or ())
        expected = replace(result, layout=StridedLayout(strides, offset))
        raise Violation("layout", f"this subview is {expected}, not {result}", "result")


def _verify_reinterpret_cast(op: Operation) -> None:
    check_same_space(op)
    check_same_element(op, "source", "result")
    result, layout = op.memref("result"), _strides(op, "result")
    check_slice_lists(op, result, 1)
    for name, in_type in (("sizes", result.shape), ("offsets", [layout.offset]), ("strides", layout.strides)):
        for known, listed in zip(in_type, op.constants(f"static_{name}"), strict=True):
            if known is not None and known != listed:
                message = f"the {name} here have {show_size(listed)} where {result} has {known}"
                raise Violation("layout", message, f"static_{name}")


def _check_reshaped_layout(op: Operation, strides: list[Size]) -> None:
    source = op.memref("source")
    layout = None if has_identity_layout(source) else StridedLayout(tuple(strides), _strides(op, "source").offset)
    check_type(op, "result", replace(source, shape=op.memref("result").shape, layout=layout))


def _verify_collapse(op: Operation) -> None:
    check_reassociation(op, "result", "source")
    shape, before = op.memref("source").shape, _strides(op, "source").strides
    strides: list[Size] = []
    for group in op["reassociation"]:
        # The strides of trailing sizes of 1 mean nothing, and a `?` may be 1.
        last = max((axis for axis in group if shape[axis] != 1), default=group[0])
        stride = before[last] if shape[last] is not None or last == group[0] else None
        strides.append(stride)
        for axis in reversed(group[1:]):
            stride = product([stride, shape[axis]])
            if shape[axis - 1] != 1 and not sizes_agree(stride, before[axis - 1]):
                message = (
                    f"the dimensions {list(group)} of {op.type('source')} are not contiguous, so they cannot merge"
                )
                raise Violation("layout", message, "reassociation")
    _check_reshaped_layout(op, strides)


def _verify_expand(op: Operation) -> None:
    check_reassociation(op, "source", "result")
    shape = op.memref("result").shape
    pairs = zip(op["reassociation"], _strides(op, "source").strides, strict=True)
    strides = [product([stride, *shape[axis + 1 : group[-1] + 1]]) for group, stride in pairs for axis in group]
    _check_reshaped_layout(op, strides or [1] * len(shape))
    if problem := check_output_shape(op):
        raise Violation("reassociation", problem, "static_output_shape")


def _verify_transpose(op: Operation) -> None:
    source, result, permutation = op.memref("source"), op.memref("result"), op["permutation"]
    if not permutation.is_projected_permutation or {permutation.dimensions, len(permutation.results)} != {source.rank}:
        raise Violation("permutation", f"this must reorder the {source.rank} dimensions of {source}", "permutation")
    before = _strides(op, "source")
    layout = StridedLayout(tuple(before.strides[axis] for axis in permutation.selected), before.offset)
    expected = replace(source, shape=tuple(source.shape[axis] for axis in permutation.selected), layout=layout)
    if replace(result, layout=_strides(op, "result")) != expected:
        check_type(op, "result", expected)


def _add_missing_result(op: Operation) -> None:
    if op.generic and not op.written and op.annotation:
        op.written = [WrittenType(op.uses()[0].type, op.annotation)]


def _assumption_without_result(op: Operation, text: OpText) -> Diagnostic | None:
    fix = text.substitute(op.annotation, r"\(\s*\)$", str(op.type("result"))) if op.generic and op.annotation else []
    return (
        old(21, f"a generic {op.name} without a result", "it gives the memref now", op.name_span, fix) if fix else None
    )


def _base_buffer(op: Operation) -> Type:
    return MemRefType((), op.memref("source").element, space=op.memref("source").space)


def _one_for_each_dimension(op: Operation) -> list[Type]:
    return [op.type("offset")] * op.memref("source").rank


_VIEW = "source: {} -> result: {}"

ROWS = [
    Row(
        "memref.cast", "The same view, with more or less of its shape and layout known.",
        _VIEW.format("any_memref", "any_memref"), "source result", verify=_verify_cast, spellings=[_newer_cast],
        traits=Trait.DETERMINED,
    ),
    Row(
        "memref.memory_space_cast", "The same view, through another memory space.",
        _VIEW.format("any_memref", "any_memref"), "source result", verify=_verify_space_cast, traits=Trait.DETERMINED,
    ),
    Row(
        "memref.assume_alignment", "The same view, with the promise that its address is aligned.",
        "source: memref -> result: =source", "source", [Property("alignment", decoders.power_of_two)],
        prepare=_add_missing_result, spellings=[_assumption_without_result], traits=Trait.UNIFORM,
    ),
    Row(
        "memref.distinct_objects", "The same views, with the promise that they do not overlap.",
        "operands*: memref -> results*: =operands", "operands", traits=Trait.DETERMINED, versions="from 22",
    ),
    Row(
        "memref.subview", "A view of a strided box, which may leave out sizes of 1.",
        f"source: memref, {SLICE_OPERANDS} -> result: memref", "source result", SLICE_PROPERTIES,
        verify=_verify_subview, traits=Trait.DETERMINED,
    ),
    Row(
        "memref.reinterpret_cast", "A view of the same allocation with a new offset, sizes and strides.",
        f"source: any_memref, {SLICE_OPERANDS} -> result: strided_memref", "source result", SLICE_PROPERTIES,
        verify=_verify_reinterpret_cast, traits=Trait.DETERMINED,
    ),
    Row(
        "memref.view", "A view of bytes as elements of another type.",
        "source: bytes, offset: index, sizes*: index -> result: memref", "source result",
        verify=all_of(check_identity_layouts, check_same_space, check_dynamic_sizes), traits=Trait.DETERMINED,
    ),
    Row(
        "memref.transpose", "A view with the dimensions reordered.", _VIEW.format("strided_memref", "strided_memref"),
        "source result", [Property("permutation", decoders.affine_map)], verify=_verify_transpose,
        traits=Trait.DETERMINED,
    ),
    Row(
        "memref.collapse_shape", "A view with groups of dimensions merged.",
        _VIEW.format("strided_memref", "strided_memref"), "source result", [REASSOCIATION], verify=_verify_collapse,
        traits=Trait.DETERMINED,
    ),
    Row(
        "memref.expand_shape", "A view with dimensions split into groups.",
        "source: strided_memref, sizes*: index -> result: strided_memref", "source result",
        [REASSOCIATION, OUTPUT_SHAPE], verify=_verify_expand, spellings=[implied_output_shape], traits=Trait.DETERMINED,
    ),
    Row(
        "memref.reshape", "A view under the shape that another memref holds.",
        "source: any_memref, shape: shape_memref -> result: any_memref", FUNCTIONAL,
        verify=all_of(check_reshape, check_identity_layouts), traits=Trait.UNIFORM,
    ),
    Row(
        "memref.dim", "The size of one dimension.", "source: nd_memref, index: index -> result: index", "source",
        traits=Trait.SHAPE_QUERY,
    ),
    Row(
        "memref.rank", "The number of dimensions.", "source: any_memref -> result: index", "source",
        traits=Trait.SHAPE_QUERY,
    ),
    Row(
        "memref.extract_strided_metadata", "The allocation, offset, sizes and strides of a view.",
        "source: strided_memref -> base: any, offset: index, sizes*: index, strides*: index",
        "source base offset sizes strides",
        derive={"base": _base_buffer, "sizes": _one_for_each_dimension, "strides": _one_for_each_dimension},
        traits=Trait.DETERMINED,
    ),
    Row(
        "memref.extract_aligned_pointer_as_index", "The address of a view's allocation.",
        "source: any_memref -> result: index", "source result", traits=Trait.DETERMINED,
    ),
]  # fmt: skip
