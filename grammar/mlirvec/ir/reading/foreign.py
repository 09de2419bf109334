"""Takes what can be known from an op without a rule: its uses, successors, symbol, and sometimes its result types."""

from contextlib import suppress
from itertools import pairwise

from tree_sitter import Node

from mlirvec.ir.attributes import StringAttribute
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, Successor, Use, WrittenAttribute, WrittenType
from mlirvec.ir.reading.fields import read_use
from mlirvec.ir.reading.literals import read_string
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.types import TensorType
from mlirvec.syntax.parser import parts, text_of

_GROUPS = ("paren_group", "bracket_group", "brace_group", "type_annotation")


class ForeignHeader:
    def __init__(self, op: Operation, node: Node, aliases: Aliases) -> None:
        self.op = op
        self.aliases = aliases
        self.uses: list[Use] = []
        self.regions: list[Node] = []
        self.dictionaries: list[Node] = []
        self.bound: set[Use] = set()
        """Those that are spelled like a definition: `%a = `, or `%a: f32` in a list of such."""
        self._visit(node)
        with suppress(Violation, Unreadable):
            symbol = next((part for part in node.named_children if part.type == "symbol_name"), None)
            if symbol:
                op.attributes["sym_name"] = WrittenAttribute(StringAttribute(read_string(symbol)), symbol.byte_range)
            if op.name.startswith("linalg."):
                op.written = self._structured_results(node)

    def _visit(self, node: Node) -> None:
        tokens = [token for token in node.children if not token.is_extra]
        kinds = [token.type for token in tokens] + ["", ""]
        is_signature = node.type == "paren_group" and all(
            kinds[i + 1 : i + 3] == ["value_use", ":"] for i, kind in enumerate(kinds) if kind in ("(", ",")
        )
        for position, token in enumerate(tokens):
            kind = kinds[position]
            if kind == "value_use":
                self.uses.append(use := read_use(token))
                if is_signature or kinds[position + 1] == "=":
                    self.bound.add(use)
                if is_signature and kinds[position + 2].endswith(("_type", "type_alias")):
                    with suppress(Violation, Unreadable):
                        use.type = self.aliases.type(tokens[position + 2])
            elif kind == "region":
                self.regions.append(token)
            elif kind == "block_label":
                self.op.successors.append(Successor(text_of(token), token.byte_range))
            elif kind in _GROUPS:
                if kind == "brace_group":
                    self.dictionaries.append(token)
                self._visit(token)

    def _structured_results(self, node: Node) -> list[WrittenType]:
        """The types after the last arrow, or else the tensors among the `outs`."""
        tokens = [
            token
            for part in node.children
            for token in (part.children if part.type == "type_annotation" else [part])
            if not token.is_extra
        ]
        arrows = [position for position, token in enumerate(tokens) if token.type == "->"]
        if arrows and arrows[-1] + 1 < len(tokens):
            first = tokens[arrows[-1] + 1]
            after = parts(first) if first.type == "paren_group" else tokens[arrows[-1] + 1 :]
            return [WrittenType(self.aliases.type(t), t.byte_range) for t in after if t.type == "tensor_type"]
        for word, group in pairwise(tokens):
            if word.type == "bare_id" and word.text == b"outs":
                return [
                    written for written in self.aliases.written_types(group) if isinstance(written.type, TensorType)
                ]
        return []
