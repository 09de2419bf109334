"""A chunk ties its units together: where each lies in the file, and which symbol means which op."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mlirvec.ir.attributes import StringAttribute
from mlirvec.ir.diagnostics import Diagnostic, Edit, Note, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.reader import diagnose
from mlirvec.ir.suggestions import did_you_mean, nearest
from mlirvec.ir.units import Unit
from mlirvec.syntax.outline import Piece
from mlirvec.syntax.source import Span


@dataclass(frozen=True, slots=True)
class PlacedUnit:
    unit: Unit
    piece: Piece

    def to_file(self, span: Span) -> Span:
        start = self.piece.to_file(span[0])
        return start, self.piece.to_file(span[1] - 1) + 1 if span[1] > span[0] else start

    def place(self, diagnostic: Diagnostic) -> Diagnostic:
        return replace(
            diagnostic,
            span=self.to_file(diagnostic.span),
            notes=tuple(Note(note.message, note.span and self.to_file(note.span)) for note in diagnostic.notes),
            fix=tuple(Edit(self.to_file(edit.span), edit.text) for edit in diagnostic.fix),
            op_start=None if diagnostic.op_start is None else self.piece.to_file(diagnostic.op_start),
        )


def symbol_name(op: Operation) -> str | None:
    written = op.attributes.get("sym_name")
    return written.value.value if written and isinstance(written.value, StringAttribute) else None


class Chunk:
    def __init__(self, span: Span, skeleton: PlacedUnit, functions: dict[int, PlacedUnit]) -> None:
        self.span = span
        self.skeleton = skeleton
        self.units = [skeleton, *functions.values()]
        self._placed = {placed.unit.root: placed for placed in self.units}
        # The implicit module of a function's unit stands for the op that holds its placeholder.
        self._holders = {
            functions[op.name_span[0]].unit.root: op.parent
            for op in skeleton.unit.root.walk()
            if op.generic and op.name_span[0] in functions
        }
        self._tables: dict[Operation | None, dict[str, Operation]] = {}
        self._repeats: list[tuple[Operation, Operation]] = []
        self.definitions = [op for placed in self.units for op in placed.unit.symbol_definitions]
        """The ops that define a symbol, in the order of the text."""
        self.definitions.sort(key=lambda op: self.locate(op, op.name_span))
        for op in self.definitions:
            self._declare(op)

    def _parent(self, op: Operation) -> Operation | None:
        parent = op.parent
        if parent and not parent.block and parent is not self.skeleton.unit.root:
            return self._holders.get(parent, self.skeleton.unit.root)
        return parent

    def _declare(self, op: Operation) -> None:
        name, parent = symbol_name(op), self._parent(op)
        if name is None:
            return
        table = self._tables.setdefault(parent, {})
        first = table.get(name)
        # A foreign op that names a symbol may only be using it.
        if first is None or (op.row and not first.row):
            table[name] = op
        elif op.row and parent and parent.row and parent.row.symbol_table:
            self._repeats.append((op, first))

    def placed(self, op: Operation) -> PlacedUnit:
        return self._placed[[op, *op.ancestors()][-1]]

    def locate(self, op: Operation, span: Span) -> Span:
        """A span of the op's unit, in the file."""
        return self.placed(op).to_file(span)

    def _scopes(self, user: Operation) -> Iterator[Operation]:
        """The ops whose symbols the user may see: each foreign one around it, up to the nearest symbol table."""
        scope = self._parent(user)
        while scope:
            if not scope.row or scope.row.symbol_table:
                yield scope
                if scope.row:
                    return
            scope = self._parent(scope)

    def lookup(self, user: Operation, name: str) -> Operation | None:
        return next((self._tables[s][name] for s in self._scopes(user) if name in self._tables.get(s, ())), None)

    def member(self, table: Operation, name: str) -> Operation | None:
        """What `@table::@name` means."""
        return self._tables.get(table, {}).get(name)

    def diagnostics(self) -> Iterator[Diagnostic]:
        """With spans in the file."""
        for op, first in self._repeats:
            note = Note("the first definition is here", self.locate(first, first.locate("sym_name")))
            violation = Violation("redefined-symbol", f"@{symbol_name(op)} is already defined", "sym_name")
            yield replace(self.placed(op).place(diagnose(violation, op)), notes=(note,))
        for placed in self.units:
            yield from map(placed.place, placed.unit.diagnostics)
            for user in placed.unit.symbol_users:
                if found := self._check_user(user, placed):
                    yield found

    def _check_user(self, user: Operation, placed: PlacedUnit) -> Diagnostic | None:
        row = user.row
        assert row and row.verify_symbol
        name = user[row.symbol]
        target = self.lookup(user, name)
        if target is None:
            scopes = list(self._scopes(user))
            if len(scopes) > 1 or not all(other.unit.is_whole for other in self.units):
                return None
            guess = nearest(f"@{name}", (f"@{known}" for known in self._tables.get(scopes[0], ())))
            message = f"@{name} is not defined{did_you_mean(guess)}"
            return placed.place(diagnose(Violation("undefined-symbol", message, row.symbol, suggestion=guess), user))
        try:
            if target.row and not target.broken:
                row.verify_symbol(user, target)
        except Violation as violation:
            note = Note(f"@{name} is defined here", self.locate(target, target.locate("sym_name")))
            return replace(placed.place(diagnose(violation, user)), notes=(note,))
        except Unreadable:
            pass
        return None
