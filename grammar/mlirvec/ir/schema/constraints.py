"""The kinds of type that a row can ask of an operand or result, by the names that rows use."""

from collections.abc import Callable
from dataclasses import dataclass

from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.types import (
    F32,
    I1,
    I8,
    I32,
    I64,
    INDEX,
    DialectType,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    is_integer_or_index,
    is_scalar,
    is_signless,
)

Test = Callable[[Type], bool]


@dataclass(frozen=True, slots=True)
class Constraint:
    description: str
    accepts: Test
    only: Type | None = None
    """Set if one type alone is accepted, which then need not be written."""


def _exactly(type_: Type) -> Constraint:
    return Constraint(str(type_), lambda other: other == type_, type_)


def _of(container: type[ShapedType] | tuple[type[ShapedType], ...], test: Callable[[ShapedType], object]) -> Test:
    return lambda type_: isinstance(type_, container) and bool(test(type_))


def _like(description: str, test: Test, memrefs: bool = False) -> Constraint:
    containers = (VectorType, TensorType, MemRefType) if memrefs else (VectorType, TensorType)
    suffix = "vector, tensor or memref" if memrefs else "vector or tensor"
    return Constraint(
        f"{description}, or a {suffix} of them",
        lambda type_: test(type_.element if isinstance(type_, containers) else type_),
    )


def _is_float(type_: Type) -> bool:
    return isinstance(type_, FloatType)


def _is_bits(type_: Type) -> bool:
    return is_signless(type_) or _is_float(type_)


def _is_number(type_: Type) -> bool:
    return isinstance(type_, IntegerType | FloatType)


def _is_counter(type_: Type) -> bool:
    return is_signless(type_) or type_ == INDEX


def _is_strided(type_: Type) -> bool:
    return isinstance(type_, MemRefType) and type_.ranked and strided_layout(type_) is not None


def _is_fixed(type_: Type) -> bool:
    return isinstance(type_, VectorType) and not type_.is_scalable


def _is_lane_value(type_: Type) -> bool:
    return _is_bits(type_.element if isinstance(type_, VectorType) and type_.scalable == (False,) else type_)


def _spirv(description: str, elements: str, scalar: bool = True, vector: bool = True, fixed: bool = True) -> Constraint:
    names = elements.split()

    def accepts(type_: Type) -> bool:
        if not isinstance(type_, VectorType):
            return scalar and str(type_) in names
        has_lanes = type_.lanes in (2, 3, 4, 8, 16) and not (fixed and type_.is_scalable)
        return vector and has_lanes and str(type_.element) in names

    vectors = f"a vector of 2, 3, 4, 8 or 16 lanes, each {description}"
    either = f"{description}, or a vector of 2, 3, 4, 8 or 16 of them"
    return Constraint(either if scalar and vector else vectors if vector else description, accepts)


_SPIRV_INTEGERS = "an integer of 8, 16, 32 or 64 bits", "i8 i16 i32 i64 si8 si16 si32 si64 ui8 ui16 ui32 ui64"
_SPIRV_FLOATS = "f16, f32 or f64", "f16 f32 f64"
_SPIRV_ANY_FLOATS = "bf16, f16, f32 or f64", "bf16 f16 f32 f64"
_SPIRV_VALUES = "i1, an integer of 8 to 64 bits or a float of 16 to 64", f"i1 {_SPIRV_INTEGERS[1]} bf16 f16 f32 f64"
_SPIRV_VALUE = _spirv(*_SPIRV_VALUES, fixed=False)
_BUFFERS = (MemRefType, TensorType)

ANY = Constraint("any type", lambda type_: True)
CONSTRAINTS = {
    "any": ANY,
    "index": _exactly(INDEX),
    "i1": _exactly(I1),
    "i32": _exactly(I32),
    "i64": _exactly(I64),
    "i14": _exactly(IntegerType(14)),
    "f32": _exactly(F32),
    "token": _exactly(DialectType("!gpu.async.token")),
    "mask16": _exactly(VectorType.fixed([16], I1)),
    "integer": Constraint("an integer", lambda type_: isinstance(type_, IntegerType)),
    "any_integer": Constraint("an integer or index", is_integer_or_index),
    "counter": Constraint("a signless integer or index", _is_counter),
    "bits": Constraint("a signless integer or a float", _is_bits),
    "lanes": Constraint("a scalar or a vector", lambda type_: not isinstance(type_, _BUFFERS)),
    "scalar": Constraint("an integer, an index or a float", is_scalar),
    "lane_value": Constraint("a signless integer, a float or a fixed 1-D vector of them", _is_lane_value),
    "function": Constraint("a function type", lambda type_: isinstance(type_, FunctionType)),
    "bools": _like("i1", lambda type_: type_ == I1),
    "floats": _like("a float", _is_float),
    "integers": _like("a signless integer or index", _is_counter),
    "sized_integers": _like("a signless integer", is_signless),
    "castable_bits": _like("a signless integer or a float", _is_bits, memrefs=True),
    "castable_integers": _like("a signless integer or index", _is_counter, memrefs=True),
    "indices": Constraint(
        "index, or a vector of it", lambda type_: (type_.element if isinstance(type_, VectorType) else type_) == INDEX
    ),
    "vector": Constraint("a vector", _of(VectorType, lambda vector: True)),
    "nd_vector": Constraint("a vector of rank 1 or more", _of(VectorType, lambda vector: vector.rank)),
    "flat_vector": Constraint("a 1-D vector", _of(VectorType, lambda vector: vector.rank == 1)),
    "fixed_vector": Constraint("a vector with no scalable dimension", _is_fixed),
    "scalable_vector": Constraint(
        "a scalable 1-D vector", lambda type_: isinstance(type_, VectorType) and type_.scalable == (True,)
    ),
    "float_vector": Constraint("a vector of floats", _of(VectorType, lambda vector: _is_float(vector.element))),
    "index_vector": Constraint(
        "a vector of integers or indices, of rank 1 or more",
        _of(VectorType, lambda vector: vector.rank and is_integer_or_index(vector.element)),
    ),
    "mask": Constraint("a vector of i1", _of(VectorType, lambda vector: vector.element == I1)),
    "nd_mask": Constraint(
        "a vector of i1, of rank 1 or more", _of(VectorType, lambda vector: vector.rank and vector.element == I1)
    ),
    "buffer": Constraint("a ranked memref or tensor", _of(_BUFFERS, lambda buffer: buffer.ranked)),
    "any_memref": Constraint("a memref", _of(MemRefType, lambda memref: True)),
    "memref": Constraint("a ranked memref", _of(MemRefType, lambda memref: memref.ranked)),
    "nd_memref": Constraint("a memref that is not 0-D", _of(MemRefType, lambda m: m.rank or not m.ranked)),
    "flat_memref": Constraint("a 1-D memref", _of(MemRefType, lambda memref: memref.rank == 1)),
    "static_memref": Constraint("a memref with a static shape", _of(MemRefType, lambda memref: memref.is_static)),
    "strided_memref": Constraint("a ranked memref with a strided layout", _is_strided),
    "bytes": Constraint("a 1-D memref of i8", _of(MemRefType, lambda m: m.rank == 1 and m.element == I8)),
    "bits_memref": Constraint(
        "a ranked memref of signless integers or floats", _of(MemRefType, lambda m: m.ranked and _is_bits(m.element))
    ),
    "shape_memref": Constraint(
        "a 1-D memref of signless integers or indices",
        _of(MemRefType, lambda m: m.rank == 1 and _is_counter(m.element)),
    ),
    "any_tensor": Constraint("a tensor", _of(TensorType, lambda tensor: True)),
    "tensor": Constraint("a ranked tensor", _of(TensorType, lambda tensor: tensor.ranked)),
    "nd_tensor": Constraint("a tensor that is not 0-D", _of(TensorType, lambda t: t.rank or not t.ranked)),
    "static_tensor": Constraint("a tensor with a static shape", _of(TensorType, lambda tensor: tensor.is_static)),
    "number_tensor": Constraint("a tensor of integers or floats", _of(TensorType, lambda t: _is_number(t.element))),
    "index_tensor": Constraint(
        "a ranked tensor of signless integers or indices",
        _of(TensorType, lambda t: t.ranked and _is_counter(t.element)),
    ),
    "shape_tensor": Constraint(
        "a 1-D tensor of signless integers or indices",
        _of(TensorType, lambda t: t.rank == 1 and _is_counter(t.element)),
    ),
    "spirv_integers": _spirv(*_SPIRV_INTEGERS),
    "spirv_integer": _spirv(*_SPIRV_INTEGERS, vector=False),
    "spirv_words": _spirv("i32", "i32"),
    "spirv_floats": _spirv(*_SPIRV_FLOATS),
    "spirv_float_vector": _spirv(*_SPIRV_FLOATS, scalar=False, fixed=False),
    "spirv_narrow_floats": _spirv("f16 or f32", "f16 f32"),
    "spirv_any_floats": _spirv(*_SPIRV_ANY_FLOATS),
    "spirv_any_float_vector": _spirv(*_SPIRV_ANY_FLOATS, scalar=False),
    "spirv_bools": _spirv("i1", "i1"),
    "spirv_type": Constraint(
        f"a type of the spirv dialect, or {_SPIRV_VALUE.description}",
        lambda type_: isinstance(type_, DialectType) or _SPIRV_VALUE.accepts(type_),
    ),
    "spirv_value": _SPIRV_VALUE,
    "spirv_vector": _spirv(*_SPIRV_VALUES, scalar=False, fixed=False),
}
