"""Matches the parameters and results of two versions, of which one may be lowered further."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mlirvec.analysis.comparison.inputs import Parameter
from mlirvec.dialects.llvm.types import StructType, is_pointer
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.ir.diagnostics import Unreadable
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.operations import Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import (
    I8,
    I64,
    INDEX,
    DialectType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    element_of,
    is_scalar,
    product,
    shapes_agree,
    width_of,
)
from mlirvec.numerics.formats import scalar_of

_UNALIASED = re.compile(rb"\b(?:noalias|restrict)\b")


class Mismatch(Exception):
    """The message says why the two cannot be given the same inputs."""


@dataclass(frozen=True, slots=True)
class Slot:
    """How a version takes or gives one value."""

    form: Literal["value", "memref", "binding", "descriptor", "pointer"]
    types: tuple[Type, ...]
    """Its own for that. A descriptor is passed as one argument for each number in it."""


@dataclass(frozen=True, slots=True)
class Result:
    slot: Slot
    among: Literal["results", "members", "arguments"]
    """`members` are those of the one struct that it returns."""
    place: int


@dataclass(frozen=True, slots=True)
class Convention:
    slots: Sequence[Slot]
    """One for each parameter, and then one for each result that has become an output argument."""
    results: Sequence[Result]


@dataclass(frozen=True, slots=True)
class Interface:
    parameters: Sequence[Parameter]
    results: Sequence[Type]
    conventions: tuple[Convention, Convention]
    """Of the first version and the second."""


def is_buffer(type_: Type) -> bool:
    return isinstance(type_, MemRefType | TensorType)


def members_of(type_: Type) -> tuple[Type, ...]:
    return type_.held if isinstance(type_, StructType) else ()


def _plain(type_: Type) -> Type:
    """The type whose values are the same in a run, once `index`, signs and vectors have been lowered."""
    if isinstance(type_, DialectType) and not is_pointer(type_):
        type_ = type_.plain or type_
    if isinstance(type_, VectorType):
        return VectorType.of(type_.dimensions or [(1, False)], _plain(type_.element))
    return I64 if type_ == INDEX else IntegerType(type_.width) if isinstance(type_, IntegerType) else type_


def _wanted(model: Entry) -> list[Type]:
    """The types of its parameters. Behind a bare pointer are any number of what the function most often loads."""
    loads = (op.results[0].type for op in model.function.walk() if op.has_trait(Trait.READS) and op.results)
    loaded = Counter(element_of(each) for each in loads if is_scalar(element_of(each))).most_common(1)
    pointee = MemRefType((None,), loaded[0][0] if loaded else I8)
    return [pointee if is_pointer(type_) else type_ for type_ in model.signature.inputs]


def _fits_binding(wanted: ShapedType, binding: BindingType) -> bool:
    ours, theirs = scalar_of(wanted), scalar_of(binding)
    holds_bits = binding.is_raw or (isinstance(theirs, IntegerType) and width_of(ours) == theirs.width)
    both_static = wanted.is_static and binding.is_static
    return (ours == theirs or holds_bits) and (not both_static or product(wanted.shape) == product(binding.shape))


def _single(wanted: Type, own: Type) -> Slot | None:
    if isinstance(wanted, MemRefType | TensorType):
        if isinstance(own, BindingType):
            return Slot("binding", (own,)) if _fits_binding(wanted, own) else None
        if isinstance(own, MemRefType | TensorType):
            fits = own.element == wanted.element and shapes_agree(own, wanted)
            return Slot("memref" if isinstance(own, MemRefType) else "value", (own,)) if fits else None
        if members := members_of(own):
            fits = len(members) == ((5 if wanted.rank else 3) if wanted.ranked else 2)
            return Slot("descriptor", (own,)) if fits else None
        return Slot("pointer", (own,)) if is_pointer(own) and wanted.ranked else None
    return Slot("value", (own,)) if _plain(wanted) == _plain(own) else None


def _slot(wanted: Type, own: Sequence[Type], has_descriptors: bool) -> Slot | None:
    """For the first of these parameters, or the first few."""
    if has_descriptors and isinstance(wanted, MemRefType | TensorType):
        pointers = [True, True, *[False] * (1 + 2 * wanted.rank)] if wanted.ranked else [False, True]
        taken = tuple(own[: len(pointers)])
        if list(map(is_pointer, taken)) == pointers:
            return Slot("descriptor", taken)
    return _single(wanted, own[0]) if own else None


def _updated_parameter(value: Value | None, parameters: Sequence[Value]) -> int | None:
    """The tensor parameter of which a value is a changed copy."""
    while value and value not in parameters:
        if not (op := value.op):
            return None
        alike = [use.value for use in op.uses() if use.value and use.value.type == value.type]
        siblings = [each for each in op.results if each.type == value.type]
        place = siblings.index(value) - len(siblings)
        value = alike[place] if -place <= len(alike) else None
    return parameters.index(value) if value else None


def _in_place(model: Entry, number: int) -> int | None:
    returns = [op for op in model.function.children() if op.has_trait(Trait.RETURN)]
    places = {_updated_parameter(op.uses()[number].value, model.parameters) for op in returns}
    return places.pop() if len(places) == 1 else None


def _results(
    model: Entry, own: Entry, slots: list[Slot], rest: list[Type], has_descriptors: bool
) -> list[Result] | None:
    """Adds a slot for each output argument."""
    wanted, given = model.signature.results, list(own.signature.results)
    is_packed = len(wanted) > 1 and len(given) == 1 and len(members_of(given[0])) == len(wanted)
    given = list(members_of(given[0])) if is_packed else given
    results, taken = [], 0
    for number, type_ in enumerate(wanted):
        may_move = is_buffer(type_) and len(wanted) - number > len(given) - taken
        if may_move and (slot := _slot(type_, rest, has_descriptors)) and slot.form != "value":
            results.append(Result(slot, "arguments", len(slots)))
            slots.append(slot)
            del rest[: len(slot.types)]
        elif may_move and (place := _in_place(model, number)) is not None and slots[place].form != "value":
            results.append(Result(slots[place], "arguments", place))
        elif taken < len(given) and (slot := _single(type_, given[taken])):
            results.append(Result(slot, "members" if is_packed else "results", taken))
            taken += 1
        else:
            return None
    return results if taken == len(given) and not rest else None


def _convention(model: Entry, own: Entry) -> Convention | None:
    """How `own` takes the parameters of the model, and gives its results."""
    for has_descriptors in (True, False):
        rest, slots = list(own.signature.inputs), []
        for wanted in _wanted(model):
            if (slot := _slot(wanted, rest, has_descriptors)) is None:
                break
            slots.append(slot)
            del rest[: len(slot.types)]
        else:
            if (results := _results(model, own, slots, rest, has_descriptors)) is not None:
                return Convention(slots, results)
    return None


def _is_unaliased(entry: Entry, parameter: Value) -> bool:
    """Whether an attribute in the function's header says so. The reader keeps none of those."""
    body = entry.function.regions[0]
    later = [each.span[0] for each in body.blocks[0].arguments if each.span[0] > parameter.span[0]]
    header = parameter.span[0], min(later, default=max(body.span[0], parameter.span[1]))
    return bool(_UNALIASED.search(entry.program.source.text, *entry.chunk.locate(entry.function, header)))


def _parameter(model: Entry, value: Value, type_: Type, other: Slot) -> Parameter:
    theirs = other.types[0]
    if isinstance(type_, BindingType) and not type_.is_static and isinstance(theirs, ShapedType) and theirs.is_static:
        type_ = theirs
    strided = next((each for each in (type_, theirs) if isinstance(each, MemRefType)), None)
    try:
        layout = strided_layout(strided) if strided and strided.ranked and strided.layout else None
    except Unreadable:
        layout = None
    is_memref = isinstance(type_, MemRefType) and not isinstance(type_, BindingType)
    may_alias = is_memref and other.form not in ("value", "binding") and not _is_unaliased(model, value)
    return Parameter(value.name, type_, value, None if other.form == "binding" else layout, may_alias)


def match(first: Entry, second: Entry) -> Interface:
    """The version that is lowered less names the parameters. Raises Mismatch."""
    for model, other in ((first, second), (second, first)):
        if (theirs := _convention(model, other)) and (own := _convention(model, model)):
            pairs = zip(model.parameters, _wanted(model), theirs.slots, strict=False)
            parameters = [_parameter(model, *each) for each in pairs]
            if model.dispatch or other.dispatch:
                parameters = [replace(each, may_alias=False) for each in parameters]
            return Interface(parameters, model.signature.results, (own, theirs) if model is first else (theirs, own))
    raise Mismatch(f"@{second.name} has the type {second.signature}, but in the first version it is {first.signature}")
