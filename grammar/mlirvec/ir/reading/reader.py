"""Builds operations from a syntax tree, and binds their names."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from sys import intern

from tree_sitter import Node

from mlirvec.ir.diagnostics import Diagnostic, Doubt, Severity, Unreadable, Violation
from mlirvec.ir.operations import Block, Operation, Region, Use, Value
from mlirvec.ir.reading.fields import Fields, read_definition, read_use
from mlirvec.ir.reading.foreign import ForeignHeader
from mlirvec.ir.reading.literals import read_integer
from mlirvec.ir.reading.scopes import NoScopes, Scopes
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.types import UNKNOWN
from mlirvec.syntax.parsed import BROKEN_OP
from mlirvec.syntax.parser import child, optional_child, parts, text_of
from mlirvec.syntax.pieces import STAND_IN
from mlirvec.syntax.source import Span

_MOST_RESULTS = 100_000

Hidden = dict[int, Callable[[Block, Scopes], None]]
"""By the start of each stand-in: what adds the statements that it hides. The reader takes out those that it meets."""


def diagnose(violation: Violation, op: Operation) -> Diagnostic:
    span = op.locate(violation.at)
    severity: Severity = "warning" if isinstance(violation, Doubt) else "error"
    return Diagnostic(
        violation.code,
        violation.message,
        span,
        severity,
        violation.notes,
        suggestion=violation.suggestion,
        op_start=op.name_span[0],
    )


class Reader:
    def __init__(
        self, rows: Mapping[str, Row], aliases: Aliases, report: Callable[[Diagnostic], None], scopes: Scopes,
        hidden: Hidden,
    ) -> None:  # fmt: skip
        self._rows = rows
        self._aliases = aliases
        self._report = report
        self._scopes = scopes
        self._hidden = hidden
        self.long_spans: list[Span] = []
        self.resources: dict[str, bytes] = {}
        """The text of each resource's string."""

    def read(self, root: Node, module: Operation) -> None:
        """Reads a unit's ops into the implicit module around them."""
        for node in root.named_children:
            if node.type.endswith("alias_definition"):
                self._read_alias(node)
            elif node.type == "file_metadata":
                self._note_lines(node)
                self._read_resources(node)
        self._read_region(module, "body", root, [])
        module.broken = False

    @contextmanager
    def _guard(self, op: Operation) -> Iterator[None]:
        try:
            yield
        except (Violation, Unreadable) as fault:
            self._fail(op, fault)

    def _fail(self, op: Operation, fault: Violation | Unreadable) -> None:
        if isinstance(fault, Violation) and not op.broken:
            self._report(diagnose(fault, op))
        op.broken = True

    def _note_lines(self, node: Node) -> None:
        if node.start_point[0] != node.end_point[0]:
            self.long_spans.append(node.byte_range)

    def _read_alias(self, node: Node) -> None:
        name, value = child(node, "name"), child(node, "value")
        aliases, meaning = self._aliases, None
        aliases.definitions.append(node.text or b"")
        self._note_lines(node)
        with self._guard(Operation("", None, node.byte_range, name.byte_range)):
            if aliases.meanings.get(text_of(name)) is not None:
                raise Violation("redefined-alias", f"{text_of(name)} is already defined", name.byte_range)
            meaning = aliases.type(value) if name.type == "type_alias" else aliases.attribute(value)
        aliases.meanings[text_of(name)] = meaning

    def _read_resources(self, node: Node) -> None:
        for resource in parts(node):
            value = child(resource, "value")
            if value.type == "resource_group":
                self._read_resources(value)
            else:
                self.resources[text_of(child(resource, "name")).strip('"')] = value.text or b""

    def _read_region(self, op: Operation, field: str, node: Node, arguments: list[Value]) -> None:
        region = Region(op, field, node.byte_range)
        op.regions.append(region)
        self._scopes.enter(region)
        contents = [(kind, part) for part in node.named_children if (kind := part.type) in ("operation", "block")]
        starts_with_label = bool(contents) and contents[0][0] == "block"
        if arguments or (contents and not starts_with_label):
            region.blocks.append(Block(region, "", (node.start_byte, node.start_byte + 1)))
            self._define_arguments(region.blocks[0], arguments)
        if arguments and starts_with_label and op.row:
            message = "the op's header names the arguments of this block, so it takes no label"
            self._fail(op, Violation("region-arguments", message, child(contents[0][1], "label").byte_range))
        for kind, part in contents:
            if kind == "block":
                self._read_block(region, part)
            else:
                self._read_statement(part, region.blocks[0])
        self._scopes.leave()

    def _define_arguments(self, block: Block, arguments: list[Value]) -> None:
        block.arguments = arguments
        for value in arguments:
            self._scopes.define(value.name, [value])

    def _read_block(self, region: Region, node: Node) -> None:
        label, declared = child(node, "label"), optional_child(node, "arguments")
        block = Block(region, text_of(label), label.byte_range)
        region.blocks.append(block)
        region.op.broken |= block.label in self._scopes.lost_names and not declared and len(region.blocks) == 1
        arguments = []
        for argument in parts(declared) if declared else ():
            arguments.append(value := read_definition(child(argument, "name")))
            with self._guard(Operation("", None, node.byte_range, label.byte_range)):
                value.type = self._aliases.type(child(argument, "type"))
        self._define_arguments(block, arguments)
        for part in node.named_children:
            if part.type == "operation":
                self._read_statement(part, block)

    def _read_statement(self, node: Node, block: Block) -> None:
        start, end = node.byte_range
        if start in self._hidden and end == start + len(STAND_IN):
            self._hidden.pop(start)(block, self._scopes)
        else:
            self.read_operation(node, block)

    def read_operation(self, node: Node, block: Block | None) -> Operation:
        body = child(node, "op")
        kind, name = body.type, child(body, "name")
        text = text_of(name).strip('"')
        row = None if kind == "unknown_op" else self._rows.get(text)
        op = Operation(row.name if row and "." not in text else intern(text), row, node.byte_range, name.byte_range)
        op.block = block
        op.generic = kind == "generic_op"
        op.broken = text == BROKEN_OP
        if block:
            block.ops.append(op)
        if kind == "unknown_op":
            self._read_foreign(op, body)
        else:
            self._read_known(op, body)
        if defines := optional_child(node, "defines"):
            try:
                self._define_results(op, defines)
            except Violation as fault:
                self._fail(op, fault)
        return op

    def _read_known(self, op: Operation, node: Node) -> None:
        fields = Fields(op, self._aliases)
        regions = []
        field_of = node.field_name_for_named_child
        for position, part in enumerate(node.named_children):
            field = field_of(position)
            if field is None or field == "name":
                continue
            kind = part.type
            if kind == "value_use":
                fields.uses[field].append(read_use(part))
            elif kind == "region":
                regions.append((field, part))
            elif not part.is_extra:
                if field in ("attributes", "properties", "value"):
                    self._note_lines(part)
                try:
                    fields.read(field, kind, part)
                except (Violation, Unreadable) as fault:
                    self._fail(op, fault)
        op.operands = dict(fields.uses)
        if not op.broken:
            try:
                fields.finish()
            except Violation as fault:
                self._fail(op, fault)
        for uses in op.operands.values():
            for use in uses:
                self._scopes.use(use, op)
        for position, (field, part) in enumerate(regions):
            self._note_lines(part)
            self._read_region(op, field, part, [] if position else fields.arguments)

    def _read_foreign(self, op: Operation, node: Node) -> None:
        header = ForeignHeader(op, node, self._aliases)
        for dictionary in header.dictionaries:
            self._note_lines(dictionary)
        declares = bool(header.regions) or "sym_name" in op.attributes
        defined: dict[str, Use] = {}
        op.operands["operands"] = []
        for use in header.uses:
            outer = self._scopes.lookup(use.name) if declares else None
            if declares and (outer is None or use in header.bound):
                defined.setdefault(use.name, use)
            if outer or not declares:
                op.operands["operands"].append(use)
                self._scopes.use(use, op)
        for region in header.regions:
            self._note_lines(region)
            self._read_region(op, "body", region, [Value(use.name, use.span, use.type) for use in defined.values()])

    def _define_results(self, op: Operation, node: Node) -> None:
        for entry in parts(node):
            if entry.type == "result_group":
                name, number = child(entry, "name"), read_integer(child(entry, "count"))
                text = text_of(name)
                if not 0 < number <= _MOST_RESULTS:
                    self._scopes.lost_names.add(text)
                    raise Violation("result-count", f"a name binds 1 to {_MOST_RESULTS} results", entry.byte_range)
                names = [f"{text}#{position}" for position in range(number)] if number > 1 else [text]
                values = [Value(each, name.byte_range, op=op) for each in names]
            else:
                text = text_of(entry)
                values = [Value(text, entry.byte_range, UNKNOWN, op)]
            op.results += values
            self._scopes.define(text, values)


def read_statement(node: Node, rows: Mapping[str, Row], aliases: Aliases) -> Operation | None:
    """Reads one op and binds none of its names. Gives None for anything else, for an op with an error, and for one
    whose meaning depends on the names around it."""
    if node.type != "operation":
        return None
    op = Reader(rows, aliases, lambda _: None, scopes := NoScopes(), {}).read_operation(node, None)
    return None if op.broken or scopes.was_asked else op
