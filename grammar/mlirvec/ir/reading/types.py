"""Reads types and attributes, which hold each other, under a chunk's aliases."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property

from tree_sitter import Node

from mlirvec.base.wording import count, did_you_mean, nearest
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.attributes import (
    UNIT,
    ArrayAttribute,
    DictionaryAttribute,
    ElementsAttribute,
    NumberAttribute,
    OpaqueAttribute,
    StridedLayout,
    StringAttribute,
    SymbolAttribute,
    TypeAttribute,
)
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import WrittenAttribute, WrittenType
from mlirvec.ir.reading.affine import read_map, read_set
from mlirvec.ir.reading.literals import read_dense, read_integer, read_number, read_sparse, read_string
from mlirvec.ir.types import (
    F64,
    FLOAT_WIDTHS,
    I1,
    I64,
    Attribute,
    ComplexType,
    DialectType,
    FloatType,
    FunctionType,
    IntegerType,
    KeywordType,
    MemRefType,
    ShapedType,
    Size,
    TensorType,
    TupleType,
    Type,
    VectorType,
    is_scalar,
)
from mlirvec.syntax.limits import DEEPEST, first_too_deep, too_deep
from mlirvec.syntax.parser import child, optional_child, parts, text_of

_WIDEST_INTEGER = 2**24 - 1
_MOST_INTERNED = 10_000
# An alias that uses the one before it twice doubles with each line.
_MOST_EXPANDED = 100_000

TypeReader = Callable[[DialectType, "Aliases"], Type]
"""Lets a type's dialect read its body. It raises ValueError, saying what is wrong."""


class Aliases:
    """A chunk's `#name` and `!name` definitions, and the reading of types and attributes under them."""

    def __init__(self, is_excerpt: bool = False, read_dialect_type: TypeReader | None = None) -> None:
        self._read_dialect_type = read_dialect_type
        self.is_excerpt = is_excerpt
        """Whether a pass printed the chunk without its module, which may have had more definitions."""
        self.meanings: dict[str, Type | Attribute | None] = {}
        """What each alias stands for, or None for a definition that has an error."""
        self.definitions: list[bytes] = []
        self._types: dict[bytes | None, Type] = {}
        self._guesses: dict[tuple[str, int], str | None] = {}
        """By an undefined name, and the number of definitions so far."""
        self._extents: dict[int, tuple[object, int, int]] = {}
        """By the identity of an alias's meaning: the meaning, which keeps that valid, its depth and its size."""

    @cached_property
    def context(self) -> bytes:
        """Equal for two chunks that read a function alike. Ask only once all definitions are read."""
        return b"\n".join([b"excerpt" * self.is_excerpt, *self.definitions])

    def _extent(self, meaning: object) -> tuple[int, int]:
        """With aliases written out: how deep it is, and how many of its parts hold others."""
        if known := self._extents.get(id(meaning)):
            return known[1:]
        inner = [self._extent(part) for part in _held_by(meaning)]
        return (1 + max(depth for depth, _ in inner), 1 + sum(size for _, size in inner)) if inner else (0, 0)

    def _meaning(self, node: Node) -> Type | Attribute:
        name = text_of(node)
        if name not in self.meanings:
            if (key := (name, len(self.meanings))) not in self._guesses:
                self._guesses[key] = nearest(name, self.meanings)
            guess = self._guesses[key]
            raise Violation(
                "undefined-alias", f"{name} is not defined{did_you_mean(guess)}", node.byte_range, suggestion=guess
            )
        if (meaning := self.meanings[name]) is None:
            raise Unreadable
        depth, size = self._extent(meaning)
        self._extents[id(meaning)] = meaning, depth, size
        if depth > DEEPEST:
            raise Violation("too-deep", too_deep("aliases are"), node.byte_range)
        if size > _MOST_EXPANDED:
            message = f"written out, {name} has over {_MOST_EXPANDED:,} lists and compound types, which is the limit"
            raise Violation("too-large", message, node.byte_range)
        return meaning

    def type(self, node: Node) -> Type:
        text = node.text
        if (known := self._types.get(text)) is None:
            if len(self._types) > _MOST_INTERNED:
                self._types.clear()
            if (offset := first_too_deep(text or b"", b"<(", b">)")) is not None:
                start = node.start_byte + offset
                raise Violation("too-deep", too_deep("types are"), (start, start + 1))
            known = self._types[text] = self._read_type(node)
        return known

    def as_written(self, derived: Type) -> Type:
        """The one object for a type that has been read, which is the quickest to compare."""
        known = self._types.get(str(derived).encode(), derived)
        return known if known == derived else derived

    def written_types(self, node: Node) -> list[WrittenType]:
        """The types among a node's children."""
        return [
            WrittenType(self.type(part), part.byte_range)
            for part in node.named_children
            if part.type.endswith("_type") or part.type == "type_alias"
        ]

    def function_parts(self, node: Node) -> tuple[list[WrittenType], list[WrittenType]]:
        """The inputs and results of a function type."""
        if node.type != "function_type":
            meaning = self.type(node)
            if not isinstance(meaning, FunctionType):
                raise Violation("type-kind", f"a function type must stand here, not {meaning}", node.byte_range)
            inputs, outputs = (
                [WrittenType(t, node.byte_range) for t in ts] for ts in (meaning.inputs, meaning.results)
            )
            return inputs, outputs
        results = child(node, "results")
        if results.type == "type_list":
            return self.written_types(child(node, "inputs")), self.written_types(results)
        return self.written_types(child(node, "inputs")), [WrittenType(self.type(results), results.byte_range)]

    def _read_type(self, node: Node) -> Type:
        text = text_of(node)
        match node.type:
            case "integer_type":
                sign, _, width = text.partition("i")
                if len(width) > 8 or int(width) > _WIDEST_INTEGER:
                    raise Violation("invalid-type", f"an integer has {_WIDEST_INTEGER} bits at most", node.byte_range)
                return IntegerType(int(width), sign)
            case "float_type":
                if text not in FLOAT_WIDTHS:
                    message = f"there is no float type {text}{did_you_mean(nearest(text, FLOAT_WIDTHS))}"
                    raise Violation("invalid-type", message, node.byte_range)
                return FloatType(text)
            case "vector_type" | "tensor_type" | "memref_type":
                return self._read_shaped(node)
            case "complex_type":
                element = self.type(child(node, "element"))
                if not isinstance(element, IntegerType | FloatType | DialectType):
                    raise Violation("invalid-type", f"a complex number cannot hold {element}", node.byte_range)
                return ComplexType(element)
            case "tuple_type":
                return TupleType(tuple(map(self.type, parts(node))))
            case "function_type":
                inputs, results = (tuple(written.type for written in side) for side in self.function_parts(node))
                return FunctionType(inputs, results)
            case "dialect_type":
                name = text_of(child(node, "name"))
                return self._claimed(DialectType(name, text[len(name) :]), node)
            case "llvm_ptr_type" | "llvm_struct_type":
                return self._claimed(DialectType("!" + node.type.removesuffix("_type").replace("_", "."), text), node)
            case "type_alias":
                meaning = self._meaning(node)
                assert isinstance(meaning, Type)
                return meaning
        return KeywordType(text)

    def _claimed(self, type_: DialectType, node: Node) -> Type:
        try:
            return self._read_dialect_type(type_, self) if self._read_dialect_type else type_
        except ValueError as error:
            raise Violation("invalid-type", str(error), node.byte_range) from None
        except Violation as violation:
            # Its place is one in the body alone.
            raise Violation(violation.code, violation.message, node.byte_range) from None

    def _read_shaped(self, node: Node) -> ShapedType:
        kind = node.type.removesuffix("_type")
        dimensions = node.children_by_field_name("dimensions")
        sizes: list[Size] = []
        scalable = []
        for dimension in dimensions:
            text = text_of(dimension)[:-1].strip()
            digits = text.strip("[] \t\r\n")
            if problem := _size_problem(kind, text, digits, len(dimensions)):
                raise Violation("invalid-type", problem, (dimension.start_byte, dimension.end_byte - 1))
            sizes.append(int(digits) if digits.isdigit() else None)
            scalable.append(text != digits)
        element_node = child(node, "element")
        element = self.type(element_node)
        containers = {
            "vector": (),
            "tensor": (VectorType, ComplexType),
            "memref": (VectorType, ComplexType, MemRefType),
        }
        if not is_scalar(element) and not isinstance(element, (DialectType, *containers[kind])):
            raise Violation("invalid-type", f"a {kind} cannot hold {element}", element_node.byte_range)
        if kind == "vector":
            return VectorType(tuple(size or 0 for size in sizes), element, tuple(scalable))
        ranked = not (dimensions and text_of(dimensions[0]).startswith("*"))
        shape = tuple(sizes) if ranked else ()
        if kind == "memref":
            return self._read_memref(node, MemRefType(shape, element, ranked=ranked))
        encoding = optional_child(node, "encoding")
        return TensorType(shape, element, self.attribute(encoding) if encoding else None, ranked=ranked)

    def _read_memref(self, node: Node, plain: MemRefType) -> MemRefType:
        layout: Attribute | None = None
        space: Attribute | None = None
        for parameter in node.children_by_field_name("parameters"):
            attribute, span = self.attribute(parameter), parameter.byte_range
            if not isinstance(attribute, StridedLayout | AffineMap):
                if space is not None and (layout is not None or not isinstance(space, OpaqueAttribute)):
                    raise Violation("invalid-type", "a memref has one memory space", span)
                # A dialect's attribute that comes before the memory space is a layout.
                layout, space = layout or space, attribute
                continue
            if space is not None or not plain.ranked:
                raise Violation(
                    "invalid-type", "a layout needs a ranked memref, and comes before the memory space", span
                )
            rank, noun = (
                (attribute.dimensions, "dimension")
                if isinstance(attribute, AffineMap)
                else (len(attribute.strides), "stride")
            )
            if rank != plain.rank:
                raise Violation(
                    "invalid-type", f"this layout has {count(rank, noun)}, but the rank is {plain.rank}", span
                )
            layout = attribute
        if isinstance(layout, AffineMap) and layout.is_identity:
            layout = None
        if isinstance(space, NumberAttribute) and space.value == 0:
            space = None
        return MemRefType(plain.shape, plain.element, layout, space, ranked=plain.ranked)

    def attribute(self, node: Node, default_type: Type | None = None) -> Attribute:
        match node.type:
            case "number_attribute":
                value, written = child(node, "value"), optional_child(node, "type")
                type_ = self.type(written) if written else F64 if value.type == "float_literal" else I64
                return NumberAttribute(read_number(value, type_), type_)
            case "integer_literal":
                return NumberAttribute(read_number(node, I64))
            case "boolean_literal":
                return NumberAttribute(read_number(node, I1), I1)
            case "string_attribute":
                return StringAttribute(read_string(child(node, "value")))
            case "string_literal" | "symbol_name":
                return StringAttribute(read_string(node))
            case "array_attribute":
                return ArrayAttribute(tuple(map(self.attribute, parts(node))))
            case "dense_array":
                type_node, *items = parts(node)
                type_ = self.type(type_node)
                return ArrayAttribute(tuple(NumberAttribute(read_number(item, type_), type_) for item in items))
            case "dictionary":
                entries = sorted(self.entries(node).items(), key=lambda entry: entry[0])
                return DictionaryAttribute(tuple((key, written.value) for key, written in entries))
            case "dense_attribute" | "sparse_attribute" | "dense_resource":
                return self._read_elements(node, default_type)
            case "strided_layout":
                offset = optional_child(node, "offset")
                strides = tuple(map(_read_size, node.children_by_field_name("strides")))
                return StridedLayout(strides, _read_size(offset) if offset else 0)
            case "affine_map":
                return read_map(node)
            case "integer_set":
                return read_set(node)
            case "symbol_reference":
                return SymbolAttribute(tuple(map(read_string, parts(node))))
            case "type_attribute":
                return TypeAttribute(self.type(parts(node)[0]))
            case "attribute_alias":
                meaning = self._meaning(node)
                assert isinstance(meaning, Attribute)
                return meaning
            case "dialect_attribute" | "typed_dialect_attribute":
                value, written = optional_child(node, "value") or node, optional_child(node, "type")
                name = text_of(child(value, "name"))
                return OpaqueAttribute(name, text_of(value)[len(name) :], self.type(written) if written else None)
            case "unit_attribute":
                return UNIT
        return OpaqueAttribute("", text_of(node))

    def entries(self, node: Node, needed: Container[str] | None = None) -> dict[str, WrittenAttribute]:
        """The entries of a dictionary, or of an alias for one.

        In an excerpt, an entry that is not `needed` is left out if it has an alias without a definition.
        """
        if node.type == "attribute_alias":
            meaning = self._meaning(node)
            if not isinstance(meaning, DictionaryAttribute):
                raise Violation("attribute-value", f"{text_of(node)} must stand for a dictionary", node.byte_range)
            return {key: WrittenAttribute(value, node.byte_range) for key, value in meaning.entries}
        entries = {}
        for entry in parts(node):
            key, value = child(entry, "key"), optional_child(entry, "value")
            name = read_string(key)
            if name in entries:
                raise Violation("duplicate-key", f"this dictionary already has '{name}'", key.byte_range)
            try:
                entries[name] = WrittenAttribute(self.attribute(value) if value else UNIT, (value or key).byte_range)
            except Violation as violation:
                if not self.is_excerpt or violation.code != "undefined-alias" or needed is None or name in needed:
                    raise
        return entries

    def _read_elements(self, node: Node, default_type: Type | None) -> ElementsAttribute:
        written = optional_child(node, "type")
        type_ = self.type(written) if written else default_type
        if isinstance(type_, DialectType):
            raise Unreadable
        if type_ is None:
            message = "these elements need their type after them, as in `: vector<4xf32>`"
            raise Violation("literal-kind", message, (node.end_byte - 1, node.end_byte))
        if not isinstance(type_, ShapedType) or not (type_.is_static or node.type == "dense_resource"):
            message = f"elements need a vector, tensor or memref type with a static shape, not {type_}"
            raise Violation("literal-kind", message, (written or node).byte_range)
        if node.type == "dense_resource":
            return ElementsAttribute(type_, resource=read_string(child(node, "name")))
        return read_dense(node, type_) if node.type == "dense_attribute" else read_sparse(node, type_)


def _held_by(meaning: object) -> Sequence[object]:
    match meaning:
        case ArrayAttribute(items) | TupleType(items):
            return items
        case DictionaryAttribute(entries):
            return [value for _, value in entries]
        case FunctionType(inputs, results):
            return inputs + results
        case DialectType():
            return getattr(meaning, "held", ())
    fields = ("type", "element", "encoding", "layout", "space")
    return [part for field in fields if (part := getattr(meaning, field, None)) is not None]


def _read_size(node: Node) -> Size:
    size = None if node.type == "dynamic" else read_integer(node)
    if size and abs(size) >= 2**63:
        raise Violation("invalid-type", "a stride or offset must lie between -2^63 and 2^63", node.byte_range)
    return size


def _size_problem(kind: str, text: str, digits: str, rank: int) -> str | None:
    if digits.isdigit() and (len(digits) > 19 or int(digits) >= 2**63):
        return "a size must be below 2^63"
    if kind == "vector":
        return None if digits.isdigit() and int(digits) else f"a vector's size is a positive number, not {text}"
    if text != digits:
        return f"only a vector has scalable dimensions, not a {kind}"
    return "`*` stands for the whole shape, so it comes alone" if text == "*" and rank > 1 else None
