"""The `tensor` dialect."""

from dataclasses import replace

from mlirvec.base.wording import count
from mlirvec.dialects.shared.checks import (
    check_dynamic_sizes,
    check_indices,
    check_length,
    check_mixed,
    check_same_element,
    check_type,
)
from mlirvec.dialects.shared.packing import PACKING_ROWS
from mlirvec.dialects.shared.properties import flag, integers
from mlirvec.dialects.shared.slices import (
    OUTPUT_SHAPE,
    REASSOCIATION,
    SLICE_OPERANDS,
    SLICE_PROPERTIES,
    check_output_shape,
    check_reassociation,
    check_reshape,
    check_slice,
    implied_output_shape,
)
from mlirvec.ir.diagnostics import Doubt, Violation
from mlirvec.ir.layouts import add
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Body, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, Size, Type, product, shapes_agree, sizes_agree, width_of


def _check_cast_shape(op: Operation) -> None:
    source, result = op.shaped("source"), op.shaped("result")
    if not shapes_agree(source, result):
        message = f"a cast only adds or drops what is known of the shape, so {source} cannot become {result}"
        raise Violation("cast-shape", message, "result")


def _verify_cast(op: Operation) -> None:
    check_same_element(op, "source", "result")
    _check_cast_shape(op)


def _verify_bitcast(op: Operation) -> None:
    before, after = op.shaped("source").element, op.shaped("result").element
    if width_of(before) != width_of(after):
        raise Violation(
            "cast-width", f"{before} has {width_of(before)} bits, but {after} has {width_of(after)}", "result"
        )
    _check_cast_shape(op)


def _elements(op: Operation) -> list[Type]:
    result, given = op.shaped("result"), len(op.operands["elements"])
    if product(result.shape) != given:
        message = f"{result} takes {count(product(result.shape) or 0, 'element')}, not {given}"
        raise Violation("operand-count", message, op.operand_span("elements"))
    return [result.element] * given


def _verify_concat(op: Operation) -> None:
    result, axis = op.shaped("result"), op["dim"]
    if not op.has("operands"):
        raise Violation("operand-count", "tensor.concat needs at least one operand")
    if not 0 <= axis < result.rank:
        raise Violation("position-range", f"{result} has no dimension {axis}", "dim")
    shape: list[Size] = [0 if other == axis else None for other in range(result.rank)]
    for use, part in zip(op.operands["operands"], op.types["operands"], strict=True):
        assert isinstance(part, type(result))
        if (part.rank, part.element) != (result.rank, result.element):
            raise Violation("operand-shape", f"{use} is {part}, but needs the rank and elements of {result}", use.span)
        for other, size in enumerate(part.shape):
            if other != axis and not sizes_agree(shape[other], size):
                message = (
                    f"{use} has size {size} in dimension {other}, where the operands before it have {shape[other]}"
                )
                raise Violation("operand-shape", message, use.span)
            shape[other] = add(shape[other], size) if other == axis else shape[other] if size is None else size
    if not shapes_agree(result, expected := replace(result, shape=tuple(shape))):
        check_type(op, "result", expected)


def _verify_pad(op: Operation) -> None:
    source, result = op.shaped("source"), op.shaped("result")
    for side in ("low", "high"):
        check_length(op, f"static_{side}", source.rank, f"one for each dimension of {source}")
        check_mixed(op, f"static_{side}", side)
    sums = zip(op.constants("static_low"), source.shape, op.constants("static_high"), strict=True)
    shape = tuple(add(add(low, size), high) for low, size, high in sums)
    if result.rank != source.rank or any(
        size not in (None, stated) for size, stated in zip(shape, result.shape, strict=True)
    ):
        raise Violation("inferred-type", f"the padded tensor is {replace(source, shape=shape)}, not {result}")


def _verify_padded_elements(op: Operation) -> None:
    """Not among the checks of the types alone, since a doubt there would keep the region from being checked."""
    source, result = op.shaped("source"), op.shaped("result")
    if source.element != result.element:
        raise Doubt(f"padding {source} cannot give {result.element} elements", "result")


def _verify_expand(op: Operation) -> None:
    check_reassociation(op, "source", "result")
    if problem := check_output_shape(op):
        raise Doubt(problem, "static_output_shape")


def _verify_reshape(op: Operation) -> None:
    check_reshape(op)
    source, result = op.shaped("source"), op.shaped("result")
    if source.is_static and result.is_static and product(source.shape) != product(result.shape):
        message = f"{source} has {product(source.shape)} elements, but {result} has {product(result.shape)}"
        raise Violation("element-count", message, "result")


def _verify_coordinates(op: Operation, name: str, whole: str, parts: str) -> None:
    """For gather and scatter: `parts` has a slice of `whole` for each row of the indices."""
    tensor, indices, axes = op.shaped(whole), op.shaped("indices"), op[name]
    if not axes or list(axes) != sorted(set(axes)) or axes[0] < 0 or axes[-1] >= tensor.rank:
        raise Violation("position-range", f"these must be one or more dimensions of {tensor}, in rising order", name)
    if indices.shape[-1:] != (len(axes),):
        raise Violation(
            "operand-shape", f"the last dimension of {indices} must be {len(axes)}, the length of {name}", "indices"
        )
    reduced = tuple(size for axis, size in enumerate(tensor.shape) if axis not in axes)
    if op.type(parts) != replace(tensor, shape=indices.shape[:-1] + reduced):
        full = tuple(1 if axis in axes else size for axis, size in enumerate(tensor.shape))
        check_type(
            op, parts, replace(tensor, shape=indices.shape[:-1] + full), "the gathered sizes of 1 may all be left out"
        )


def _verify_scatter(op: Operation) -> None:
    _verify_coordinates(op, "scatter_dims", "destination", "source")
    if not op["unique"]:
        raise Violation(
            "missing-attribute", "tensor.scatter needs `unique`, the promise that no place is written twice"
        )


_GENERATOR = Body(
    arguments=lambda op: [INDEX] * op.shaped("result").rank,
    terminators=("tensor.yield",),
    yields=lambda op: [op.shaped("result").element],
)
_INSERTED_SLICE = f"source: tensor, destination: tensor, {SLICE_OPERANDS} ->"

ROWS = [
    Row(
        "tensor.cast", "The same tensor, with more or less of its shape known.", "source: any_tensor ->"
        " result: any_tensor",
        "source result", verify=_verify_cast, traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.bitcast", "Reads each element's bits as another type.", "source: number_tensor -> result:"
        " number_tensor",
        "source result", verify=_verify_bitcast, traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.empty", "A tensor of a shape, with no contents.", "sizes*: index -> result: tensor", "result",
        verify=check_dynamic_sizes, traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.dim", "The size of one dimension.", "source: nd_tensor, index: index -> result: index", "source",
        traits=Trait.SHAPE_QUERY,
    ),
    Row(
        "tensor.rank", "The number of dimensions.", "source: any_tensor -> result: index", "source",
        traits=Trait.SHAPE_QUERY,
    ),
    Row(
        "tensor.from_elements", "A tensor of the given elements, in row-major order.",
        "elements@operands*: any -> result: static_tensor", "result", derive={"elements": _elements},
        traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.splat", "One value in every element.", "source@operand: element(result), sizes*: index ->"
        " result: tensor",
        "result", verify=check_dynamic_sizes, traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.generate", "A tensor whose region computes each element from its indices.",
        "sizes*: index -> result: tensor", "result", verify=check_dynamic_sizes, bodies=[_GENERATOR],
        traits=Trait.UNIFORM,
    ),
    Row(
        "tensor.yield", "Gives one element of a generated or padded tensor.", "result@results: any ->", "result",
        terminator=True, parents=("tensor.generate", "tensor.pad"),
    ),
    Row(
        "tensor.concat", "Joins tensors along one dimension.", "operands*: tensor -> result: tensor", FUNCTIONAL,
        [Property("dim", decoders.integer, field="dimension")], verify=_verify_concat,
        traits=Trait.DETERMINED, versions="from 18",
    ),
    Row(
        "tensor.pad", "Surrounds a tensor with elements that the region computes.",
        "source: tensor, low*: index, high*: index -> result: tensor", "source result",
        [integers("static_low", "low"), integers("static_high", "high")], verify=_verify_pad,
        verify_in_context=_verify_padded_elements, bodies=[_GENERATOR], traits=Trait.UNIFORM,
    ),
    Row(
        "tensor.extract", "One element.", "source: tensor, indices*: index -> result: element(source)", "source",
        verify=lambda op: check_indices(op, "source"), traits=Trait.DETERMINED | Trait.ELEMENT_ACCESS,
    ),
    Row(
        "tensor.insert", "The tensor, with one element replaced.",
        "value: element(destination), destination: tensor, indices*: index -> result: =destination", "destination",
        verify=lambda op: check_indices(op, "destination"), traits=Trait.DETERMINED | Trait.ELEMENT_ACCESS,
    ),
    Row(
        "tensor.extract_slice", "A strided box, which may leave out sizes of 1.",
        f"source: tensor, {SLICE_OPERANDS} -> result: tensor", "source result", SLICE_PROPERTIES,
        verify=lambda op: check_slice(op, "source", "result"), traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.insert_slice", "The tensor, with a strided box replaced.", f"{_INSERTED_SLICE} result: =destination",
        "source destination", SLICE_PROPERTIES, verify=lambda op: check_slice(op, "destination", "source"),
        traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.parallel_insert_slice", "Writes one trip's part of a shared tensor.", _INSERTED_SLICE,
        "source destination", SLICE_PROPERTIES, verify=lambda op: check_slice(op, "destination", "source"),
        parents=("scf.forall.in_parallel",), traits=Trait.UNIFORM,
    ),
    Row(
        "tensor.collapse_shape", "Merges groups of dimensions.", "source: tensor -> result: tensor", "source result",
        [REASSOCIATION], verify=lambda op: check_reassociation(op, "result", "source"), traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.expand_shape", "Splits dimensions into groups.", "source: tensor, sizes*: index -> result: tensor",
        "source result", [REASSOCIATION, OUTPUT_SHAPE], verify=_verify_expand, spellings=[implied_output_shape],
        traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.reshape", "The same elements under the shape that another tensor holds.",
        "source: any_tensor, shape: shape_tensor -> result: any_tensor", FUNCTIONAL, verify=_verify_reshape,
        traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.gather", "A slice of the source for each row of coordinates.",
        "source: tensor, indices: index_tensor -> result: tensor", FUNCTIONAL,
        [integers("gather_dims", "dimensions"), flag("unique")],
        verify=lambda op: _verify_coordinates(op, "gather_dims", "source", "result"), traits=Trait.DETERMINED,
    ),
    Row(
        "tensor.scatter", "The destination, with a slice replaced for each row of coordinates.",
        "source: tensor, destination: tensor, indices: index_tensor -> result: tensor", FUNCTIONAL,
        [integers("scatter_dims", "dimensions"), flag("unique")], verify=_verify_scatter, traits=Trait.DETERMINED,
    ),
    *PACKING_ROWS,
]  # fmt: skip
