"""Fills an operation from the fields of its node. What a field gives depends only on the kind of node in it."""

from collections import defaultdict
from contextlib import suppress

from tree_sitter import Node

from mlirvec.base.wording import count, did_you_mean, nearest
from mlirvec.ir.affine import AffineMap, IntegerSet
from mlirvec.ir.attributes import (
    DYNAMIC,
    UNIT,
    ArrayAttribute,
    DictionaryAttribute,
    NumberAttribute,
    OpaqueAttribute,
    StringAttribute,
    TypeAttribute,
    integers,
)
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, Successor, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.reading.affine import read_subscripts
from mlirvec.ir.reading.literals import read_integer, read_number
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import FUNCTIONAL
from mlirvec.ir.schema.spellings import INLINE_PROPERTY
from mlirvec.ir.types import I64, UNKNOWN, Attribute, FunctionType, ShapedType, TensorType, Type
from mlirvec.syntax.parser import child, optional_child, parts, text_of

# Fields that occur once for each case of a switch, or for each entry of a list.
_REPEATED = ("cases", "case_counts", "assumptions", "modifiers", "immediates", "op_bundle_tags")


def read_use(node: Node) -> Use:
    name, _, number = text_of(node).partition("#")
    return Use(name, int(number[:18]) if number else 0, node.byte_range)


def read_definition(node: Node) -> Value:
    return Value(text_of(node), node.byte_range)


class Fields:
    """What the header of one op holds."""

    def __init__(self, op: Operation, aliases: Aliases) -> None:
        self.op = op
        self.aliases = aliases
        self.uses: defaultdict[str, list[Use]] = defaultdict(list)
        self.arguments: list[Value] = []
        """The arguments of the first region's entry block."""
        self._group_types: dict[str, WrittenType] = {}
        self._parameters: list[Type] | None = None
        self._input_count: int | None = None

    def read(self, field: str, kind: str, node: Node) -> None:
        if kind == "type_annotation":
            self._read_annotation(node)
        elif field in ("attributes", "properties") and kind not in ("property", "dictionary_entry"):
            needed = self.op.row.property_names.values() if self.op.row else ()
            self.op.attributes.update(self.aliases.entries(node, needed))
        elif reader := _READERS.get(kind):
            reader(self, field, node)
        elif kind.endswith("_type") or kind == "type_alias":
            self._group_types[field] = written = WrittenType(self.aliases.type(node), node.byte_range)
            self._set(field, TypeAttribute(written.type), node)
        else:
            self._set(field, self.aliases.attribute(node, self._elements_type()), node)

    def _elements_type(self) -> Type | None:
        """A global's elements take their type from the global."""
        written = self._group_types.get("type")
        if written and isinstance(written.type, ShapedType):
            return TensorType(written.type.shape, written.type.element, ranked=written.type.ranked)
        return None

    def _set(self, field: str, value: Attribute, node: Node) -> None:
        name = self.op.row.property_names.get(field, field) if self.op.row else field
        span = node.byte_range
        if field in _REPEATED:
            before, (start, _) = self.op.attributes.get(name, (ArrayAttribute(()), span))
            assert isinstance(before, ArrayAttribute)
            value, span = ArrayAttribute((*before.items, value)), (start, span[1])
        self.op.attributes[name] = WrittenAttribute(value, span)

    def _read_dictionary_entry(self, field: str, node: Node) -> None:
        """One between angle brackets, which the row need not know."""
        value = optional_child(node, "value")
        self._set(text_of(child(node, "key")), self.aliases.attribute(value) if value else UNIT, value or node)

    def _read_property(self, field: str, node: Node) -> None:
        """One of the op's own attributes, outside its dictionary."""
        op, key, value = self.op, child(node, "key"), optional_child(node, "value")
        name, known = text_of(key), op.row.property_names.values() if op.row else ()
        if name not in known:
            guess = nearest(name, known)
            message = f"{op.name} has no attribute '{name}'{did_you_mean(guess)}"
            raise Violation("attribute-value", message, key.byte_range, suggestion=guess)
        if name in op.attributes:
            raise Violation("duplicate-key", f"this op already has '{name}'", key.byte_range)
        op.spans.setdefault(INLINE_PROPERTY, node.byte_range)
        if value and value.type == "integer_literal":
            self._read_integer_literal(name, value)
        else:
            self._set(name, self.aliases.attribute(value) if value else UNIT, value or key)

    def _read_annotation(self, node: Node) -> None:
        op = self.op
        op.annotation = node.byte_range
        if op.generic or (op.row and op.row.written == FUNCTIONAL):
            inputs, results = self.aliases.function_parts(parts(node)[0])
            self._input_count = len(inputs)
            op.written = inputs + results
        else:
            op.written = self.aliases.written_types(node)

    def _read_operand_list(self, field: str, node: Node) -> None:
        self.uses[field] += map(read_use, parts(node))
        self.op.spans[f"{field}_list"] = node.byte_range

    _read_index_list = _read_operand_list

    def _read_typed_values(self, field: str, node: Node) -> None:
        uses = [read_use(part) for part in node.named_children if part.type == "value_use"]
        self.uses[field] += uses
        types = self.aliases.written_types(node)
        if len(types) != len(uses):
            message = f"there must be one type for each value, but this has {len(types)} for {len(uses)}"
            raise Violation("type-count", message, node.byte_range)
        for use, written in zip(uses, types, strict=True):
            use.type, use.type_span = written
        self.op.spans.setdefault(field, types[0].span)

    def _read_mixed_list(self, field: str, node: Node) -> None:
        entries = [part for part in parts(node) if part.type != "integer_type"]
        self.uses[field] += [read_use(entry) for entry in entries if entry.type == "value_use"]
        self._set(
            field, integers([DYNAMIC if e.type == "value_use" else int(read_number(e, I64)) for e in entries]), node
        )

    _read_mixed_tuple = _read_mixed_list

    def _list(self, node: Node) -> Attribute:
        items = [part for part in parts(node) if part.type != "integer_type"]
        return ArrayAttribute(tuple(self._list(i) if i.type == node.type else self.aliases.attribute(i) for i in items))

    def _read_integer_list(self, field: str, node: Node) -> None:
        self._set(field, self._list(node), node)

    _read_constant_tuple = _read_integer_list

    def _read_keyword(self, field: str, node: Node) -> None:
        self._set(field, StringAttribute(text_of(node)), node)

    _read_visibility = _read_matrix_shape = _read_keyword

    def _read_keyword_list(self, field: str, node: Node) -> None:
        self._set(field, OpaqueAttribute("", text_of(node)), node)

    _read_flag_set = _read_keyword_list

    def _read_linalg_combiner(self, field: str, node: Node) -> None:
        self._read_keyword(field, child(node, "name"))

    def _read_flag(self, field: str, node: Node) -> None:
        self._set(field, UNIT, node)

    def _read_value_definition(self, field: str, node: Node) -> None:
        self.arguments.append(read_definition(node))

    def _read_definition_list(self, field: str, node: Node) -> None:
        self.arguments += map(read_definition, parts(node))

    def _read_binding_list(self, field: str, node: Node) -> None:
        for binding in parts(node):
            self.arguments.append(read_definition(child(binding, "name")))
            self.uses[field].append(read_use(child(binding, "value")))

    def _read_block_arguments(self, field: str, node: Node) -> None:
        entries = parts(node)
        names = [optional_child(entry, "name") for entry in entries]
        values = [read_definition(name) if name else Value("", node.byte_range) for name in names]
        self.arguments += [value for value in values if value.name]
        for value, entry in zip(values, entries, strict=True):
            value.type = self.aliases.type(child(entry, "type"))
        if field == "parameters":
            self._parameters = [value.type for value in values]
            self._note_ellipsis(node)
        else:
            self._set(field, ArrayAttribute(tuple(TypeAttribute(value.type) for value in values)), node)
        if any(names) and not all(names):
            raise Violation("region-arguments", "either all of these have a name, or none has", node.byte_range)

    def _read_parameter_list(self, field: str, node: Node) -> None:
        self._read_block_arguments(field, node)
        written = [optional_child(entry, "attributes") for entry in parts(node)]
        if field == "parameters" and any(written):
            # Only the lowering looks at these, and it can do without.
            with suppress(Violation, Unreadable):
                each = (self.aliases.attribute(found) if found else DictionaryAttribute(()) for found in written)
                self._set("arg_attrs", ArrayAttribute(tuple(each)), node)

    def _note_ellipsis(self, node: Node) -> None:
        for token in (token for token in node.children if token.type == "..."):
            if token.next_named_sibling and not token.next_named_sibling.is_extra:
                raise Violation("syntax", "`...` must come after all parameters", token.byte_range)
            self._set("is_variadic", UNIT, token)

    def _read_successor(self, field: str, node: Node) -> None:
        label, arguments = child(node, "label"), optional_child(node, "arguments")
        self.op.successors.append(Successor(text_of(label), label.byte_range))
        before = len(self.uses[field])
        if arguments:
            self._read_typed_values(field, arguments)
        if field == "case":
            self._set("case_counts", NumberAttribute(len(self.uses[field]) - before), node)

    def _read_map_application(self, field: str, node: Node) -> None:
        lists = [optional_child(node, name) for name in ("dimensions", "symbols")]
        dimensions, symbols = (parts(group) if group else [] for group in lists)
        self.uses[field] += map(read_use, dimensions + symbols)
        applied = self.aliases.attribute(child(node, "map"))
        self._set(field, applied, child(node, "map"))
        takes = applied.map if isinstance(applied, IntegerSet) else applied
        if isinstance(takes, AffineMap) and (takes.dimensions, takes.symbols) != (len(dimensions), len(symbols)):
            message = (
                f"this takes {count(takes.dimensions, 'dimension')} in ( ) and {count(takes.symbols, 'symbol')} in [ ],"
                f" but gets {len(dimensions)} and {len(symbols)}"
            )
            raise Violation("map-operands", message, (child(node, "dimensions").start_byte, node.end_byte))

    def _read_affine_subscripts(self, field: str, node: Node) -> None:
        groups = [parts(part) if part.type == "affine_bound_group" else [part] for part in parts(node)]
        subscripts, operands = read_subscripts([expression for group in groups for expression in group])
        self.uses[field] += map(read_use, operands)
        self._set(field, subscripts, node)
        self._set(f"{field}_groups", integers(list(map(len, groups))), node)

    _read_affine_bounds = _read_affine_subscripts

    def _read_integer_literal(self, field: str, node: Node) -> None:
        # The cases of a switch on a wide integer need not fit in 64 bits.
        number = read_integer(node) if field == "cases" else read_number(node, I64)
        self._set(field, NumberAttribute(number, UNKNOWN), node)

    def finish(self) -> None:
        """Gives the op its operands, and these the types that are written beside them."""
        op = self.op
        if self._parameters is not None:
            signature = FunctionType(tuple(self._parameters), tuple(written.type for written in op.written))
            op.attributes["function_type"] = WrittenAttribute(TypeAttribute(signature), op.annotation or op.name_span)
            op.written = []
        if op.row and not op.generic:
            self._distribute()
        for field, written in self._group_types.items():
            for use in op.operands.get(field.removesuffix("_type"), ()):
                use.type, use.type_span = written
        if self._input_count is not None:
            uses = op.uses()
            if len(uses) != self._input_count:
                message = f"there are {count(len(uses), 'operand')}, but types for {self._input_count}"
                raise Violation("type-count", message, op.annotation)
            for use, written in zip(uses, op.written, strict=False):
                use.type, use.type_span = written
            op.written = op.written[len(uses) :]

    def _distribute(self) -> None:
        op = self.op
        assert op.row
        remaining = dict(self.uses)
        grouped = {}
        for group in op.row.operands:
            available = remaining.get(group.field, [])
            taken = len(available) if group.arity == "*" else 1
            grouped[group.name], remaining[group.field] = available[:taken], available[taken:]
            if not group.arity and not available:
                raise Violation("operand-count", f"{op.name} lacks its operand '{group.name}'")
        for spare in remaining.values():
            if spare:
                raise Violation("operand-count", f"{op.name} has no place for {spare[0]}", spare[0].span)
        op.operands = grouped


_READERS = {name.removeprefix("_read_"): read for name, read in vars(Fields).items() if name.startswith("_read_")}
"""The method that reads each kind of node."""
