"""A chunk ties its units together: where each lies in the file, and which symbol means which op."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from mlirvec.base.wording import did_you_mean, nearest
from mlirvec.ir.diagnostics import Diagnostic, Edit, Note, Unreadable, Violation
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.changes import Changes
from mlirvec.ir.program.holders import holders_of, nesting_of
from mlirvec.ir.program.units import Reading, Root, Unit
from mlirvec.ir.reading.reader import diagnose
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.syntax.outline import Outline, Piece
from mlirvec.syntax.source import Source, Span

_LONG_FUNCTION = 1 << 14
"""Past these bytes, reading a function again would be felt."""
_MOST_GUESSES = 50
"""The most different names for which a guess is made. Each takes milliseconds in a large file."""
_WHOLE, _DIGEST = attrgetter("unit"), attrgetter("digest")

Entry = Operation | int
"""What defines a symbol: an op, or by its number a function that need not have been read."""


class PlacedUnit:
    __slots__ = ("keeps_all", "piece", "reading")

    def __init__(self, reading: Reading, piece: Piece, keeps_all: bool = True) -> None:
        self.reading = reading
        self.piece = piece
        self.keeps_all = keeps_all

    @property
    def unit(self) -> Unit:
        return self.reading.unit

    @property
    def digest(self) -> Unit:
        """For what looks at every unit of a file. It may lack all ops but those that define or use a symbol."""
        return self.reading.unit if self.keeps_all else self.reading.digest

    def to_file(self, span: Span) -> Span:
        if len(self.piece.starts) == 1 and span[0] <= span[1] <= len(self.piece.text):
            return span[0] + self.piece.base, span[1] + self.piece.base
        start = self.piece.to_file(span[0])
        return start, self.piece.to_file(span[1] - 1) + 1 if span[1] > span[0] else start

    def place(self, found: Diagnostic) -> Diagnostic:
        return Diagnostic(
            found.code, found.message, self.to_file(found.span), found.severity,
            found.notes and tuple([Note(note.message, note.span and self.to_file(note.span)) for note in found.notes]),
            found.fix and tuple([Edit(self.to_file(edit.span), edit.text) for edit in found.fix]), found.suggestion,
            None if found.op_start is None else self.piece.to_file(found.op_start), found.removed_in,
        )  # fmt: skip


def _root_of(op: Operation) -> Root:
    while block := op.block:
        op = block.region.op
    assert isinstance(op, Root)
    return op


class Chunk:
    """One part of a file, between its split marks. It never changes, but reads its functions only as they are
    needed."""

    def __init__(self, outline: Outline, skeleton: Reading, functions: list[Reading], keeps_all: bool) -> None:
        self._keeps_all = keeps_all
        self.functions = functions
        self._lay_out(outline, skeleton)
        self._numbers = {reading: number for number, reading in enumerate(functions)}
        self._holders = holders_of(outline, skeleton.unit.root)
        self._tables: dict[Operation | None, dict[str, Entry]] | None = None
        self._repeats: list[tuple[Entry, Entry]] = []
        self._guesses: dict[tuple[Operation, str], str | None] = {}
        self._changes: Changes | None = None
        """What edits have changed, or None while any function may have a diagnostic."""

    def _lay_out(self, outline: Outline, skeleton: Reading) -> None:
        self.outline = outline
        self.span = outline.span
        self.skeleton = PlacedUnit(skeleton, outline.skeleton)
        self._placed: dict[int, PlacedUnit] = {}
        self._whole: bool | None = None
        self.dispatches: dict[Operation, Any] = {}
        """For `dispatch_of`, whose answer takes a walk over the function."""

    def _copy(self) -> "Chunk":
        """The `copy` module takes 2 ms to import."""
        twin = object.__new__(Chunk)
        vars(twin).update(vars(self))
        return twin

    def moved(self, distance: int) -> "Chunk":
        moved = self._copy()
        moved._lay_out(self.outline.moved(distance), self.skeleton.reading)
        return moved

    def with_function(self, outline: Outline, number: int, reading: Reading) -> "Chunk":
        edited, old = self._copy(), self.functions[number]
        edited._lay_out(outline, self.skeleton.reading)
        edited.functions, edited._numbers = self.functions.copy(), self._numbers.copy()
        edited.functions[number], edited._numbers[reading] = reading, edited._numbers.pop(old)
        if reading.name is None or reading.name != old.name:
            edited._tables, edited._guesses = None, {}
        if len(reading.text) > _LONG_FUNCTION:
            reading.spares, old.spares = {} if old.spares is None else old.spares, None
        edited._changes = edited._changes and edited._changes.with_edit(number, old)
        return edited

    def _scope_numbers(self) -> tuple[dict[Reading, int], list[tuple[str, int]]]:
        numbers, nesting = nesting_of(self.skeleton.unit.root)
        by_anchor = {anchor: numbers[holder] for anchor, holder in self._holders.items()}
        pairs = zip(self.functions, self.outline.anchors, strict=True)
        return {reading: by_anchor.get(anchor, 0) for reading, anchor in pairs}, nesting

    def follow(self, earlier: "Chunk") -> None:
        """For a new chunk. Spares it the checks of the earlier one, if the functions that they share have not moved."""
        # Which of two definitions counts depends on their order.
        changes = earlier._changes
        if changes is None or earlier._repeats or earlier.outline.is_excerpt != self.outline.is_excerpt:
            return
        (old, old_nesting), (new, nesting) = earlier._scope_numbers(), self._scope_numbers()
        if nesting == old_nesting and all(old.get(reading, scope) == scope for reading, scope in new.items()):
            skeletons = {earlier.skeleton.reading} ^ {self.skeleton.reading}
            self._changes = changes.renumbered(earlier.functions, self._numbers, skeletons)

    def function(self, number: int) -> PlacedUnit:
        if (placed := self._placed.get(number)) is None:
            reading, changes = self.functions[number], self._changes
            is_edited = changes is not None and changes.replaced.get(number) is not None
            is_wanted = self._keeps_all or is_edited or len(reading.text) > _LONG_FUNCTION
            keeps_all = (is_wanted and reading.spares is None) or not reading.name
            piece = Piece(reading.text, self.span[0] + self.outline.starts[number])
            placed = self._placed.setdefault(number, PlacedUnit(reading, piece, keeps_all))
        return placed

    def units(self, view: Span | None = None) -> Iterator[PlacedUnit]:
        """The skeleton, then the functions that touch the view."""
        start, end = (offset - self.span[0] for offset in view or self.span)
        first = max(bisect_left(self.outline.skeleton.file_starts, start) - 1, 0)
        yield self.skeleton
        yield from map(self.function, range(first, bisect_right(self.outline.starts, end)))

    def number_at(self, offset: int) -> int | None:
        """The number of the function that holds this byte."""
        number = bisect_right(self.outline.starts, offset - self.span[0]) - 1
        return number if number >= 0 and offset < self.outline.function_span(number)[1] else None

    def holds(self, op: Operation) -> bool:
        """Whether the op is in this chunk. One of a function that has been edited since is not."""
        reading = _root_of(op).reading
        return reading is self.skeleton.reading or reading in self._numbers

    def declares(self, name: str) -> bool:
        """Whether the name stands outside the functions, where declarations do. It may be in a comment."""
        return name.encode() in self.skeleton.piece.text

    def owner(self, op: Operation) -> "Chunk":
        """The chunk that holds the op. It is another only where files are linked."""
        return self

    def placed(self, op: Operation) -> PlacedUnit:
        reading = _root_of(op).reading
        return self.skeleton if reading is self.skeleton.reading else self.function(self._numbers[reading])

    def locate(self, op: Operation, span: Span) -> Span:
        """A span of the op's unit, in the file."""
        return self.placed(op).to_file(span)

    def line_and_column(self, source: Source, op: Operation, span: Span | None = None) -> tuple[int, int]:
        """The line and column, from 1, where the op's name starts, or that span of its unit."""
        line, column = source.position(self.placed(op).piece.to_file((span or op.name_span)[0]))
        return line + 1, column + 1

    def _in_order(self, ops: Iterator[Operation]) -> list[Operation]:
        return sorted(ops, key=lambda op: self.locate(op, op.name_span))

    @property
    def definitions(self) -> list[Operation]:
        """The ops that define a symbol, in the order of the text. This keeps the IR of every function."""
        return self._in_order(op for placed in self.units() for op in placed.unit.symbol_definitions)

    @property
    def declarations(self) -> list[Operation]:
        """The same, but perhaps without their bodies."""
        return self._in_order(op for placed in self.units() for op in placed.digest.symbol_definitions)

    def _holder(self, number: int) -> Operation | None:
        return self._holders.get(self.outline.anchors[number], self.skeleton.unit.root)

    def parent(self, op: Operation) -> Operation | None:
        """The implicit module of a function's unit stands for the op that holds its placeholder."""
        parent = op.parent
        if isinstance(parent, Root) and parent.reading is not self.skeleton.reading:
            return self._holder(self._numbers[parent.reading])
        return parent

    def _entries(self) -> list[tuple[int, Operation | None, str | None, Entry]]:
        """The place, scope and name of each symbol outside the functions, and of these themselves."""
        found: list[tuple[int, Operation | None, str | None, Entry]] = []
        ops = list(self.skeleton.unit.symbol_definitions)
        for number, (reading, start) in enumerate(zip(self.functions, self.outline.starts, strict=True)):
            if reading.name is None:
                ops += reading.unit.outermost_definitions
            else:
                found.append((self.span[0] + start, self._holder(number), reading.name, number))
        found += ((self.locate(op, op.name_span)[0], self.parent(op), symbol_name(op), op) for op in ops)
        return sorted(found, key=lambda entry: entry[0])

    def _is_known(self, entry: Entry) -> bool:
        """A foreign op that names a symbol may only be using it."""
        if isinstance(entry, int):
            return self.skeleton.reading.is_known(self.outline.kinds[entry])
        return entry.row is not None

    def _tables_of(
        self, entries: list[tuple[Operation | None, str | None, Entry]], repeats: list[tuple[Entry, Entry]]
    ) -> dict[Operation | None, dict[str, Entry]]:
        """From the scope and name of each entry. Each second definition goes into `repeats`, with the first."""
        tables: dict[Operation | None, dict[str, Entry]] = {}
        for scope, name, entry in entries:
            if name is None:
                continue
            table = tables.setdefault(scope, {})
            if (first := table.setdefault(name, entry)) is entry or not self._is_known(entry):
                continue
            if not self._is_known(first):
                table[name] = entry
            elif scope and scope.row and scope.row.symbol_table:
                repeats.append((entry, first))
        return tables

    def _table(self, scope: Operation | None) -> dict[str, Entry]:
        if scope and (root := _root_of(scope)).reading is not self.skeleton.reading:
            if scope not in root.tables:
                tables = self._tables_of([(scope, symbol_name(op), op) for op in scope.children()], [])
                root.tables[scope] = tables.get(scope, {})
            return root.tables[scope]
        if self._tables is None:
            repeats: list[tuple[Entry, Entry]] = []
            tables = self._tables_of([entry[1:] for entry in self._entries()], repeats)
            self._repeats, self._tables = repeats, tables
        return self._tables.get(scope, {})

    def _resolve(self, entry: Entry | None, part: "attrgetter[Unit]") -> Operation | None:
        if not isinstance(entry, int):
            return entry
        placed = self.function(entry)
        return next((op for op in part(placed).symbol_definitions if symbol_name(op) == placed.reading.name), None)

    def _scopes(self, user: Operation) -> Iterator[Operation]:
        """The ops whose symbols the user may see: each foreign one around it, up to the nearest symbol table."""
        scope = self.parent(user)
        while scope:
            if not scope.row or scope.row.symbol_table:
                yield scope
                if scope.row:
                    return
            scope = self.parent(scope)

    def _entry(self, user: Operation, name: str) -> Entry | None:
        return next((table[name] for table in map(self._table, self._scopes(user)) if name in table), None)

    def lookup(self, user: Operation, name: str) -> Operation | None:
        return self._resolve(self._entry(user, name), _WHOLE)

    def member(self, table: Operation, name: str) -> Operation | None:
        """What `@table::@name` means."""
        return self._resolve(self._table(table).get(name), _WHOLE)

    def _digest(self, number: int) -> Unit:
        return self.functions[number].digest if self.functions[number].is_read else self.function(number).digest

    def unread(self) -> Iterator[PlacedUnit]:
        """By their number of lines, so that near copies of a function meet the templates of one process."""
        functions = self.functions
        numbers = self._changes.replaced if self._changes else range(len(functions))
        waiting = [number for number in numbers if not functions[number].is_read]
        waiting.sort(key=lambda number: functions[number].text.count(b"\n"))
        yield from (self.function(number) for number in waiting if not functions[number].is_read)

    def diagnostics(self) -> list[Diagnostic]:
        """All diagnostics of the chunk, with their spans in the file."""
        self._table(None)
        changes, guessed = self._changes, set[str]()
        numbers = changes.numbers_to_check(self.functions, self._digest) if changes else range(len(self.functions))
        found, suspects = [*self._repeated(self._repeats), *self._of_unit(self.skeleton, guessed)], set()
        for number in numbers:
            if own := self._of_unit(self.function(number), guessed):
                suspects.add(number)
                found += own
        self._changes = Changes(frozenset(suspects))
        return list(filter(None, found))

    def _repeated(self, pairs: list[tuple[Entry, Entry]]) -> Iterator[Diagnostic]:
        for op, first in ((self._resolve(entry, _DIGEST) for entry in pair) for pair in pairs):
            if op and first and op.row and first.row:
                note = Note("the first definition is here", self.locate(first, first.locate("sym_name")))
                violation = Violation("redefined-symbol", f"@{symbol_name(op)} is already defined", "sym_name")
                yield replace(self.placed(op).place(diagnose(violation, op)), notes=(note,))

    def _is_absence(self, found: Diagnostic) -> bool:
        return self.outline.is_excerpt and found.code == "undefined-alias"

    def absence(self, op: Operation) -> str | None:
        """Says which alias or symbol of the op is not there, if that is because a pass printed no module."""
        if not self.outline.is_excerpt:
            return None
        start, end = op.span[0], op.regions[0].span[0] if op.regions and op.has_trait(Trait.FUNCTION) else op.span[1]
        placed = self.placed(op)
        spans = (each.span for each in placed.unit.diagnostics if op.broken and self._is_absence(each))
        names = [placed.piece.text[slice(*span)].decode() for span in spans if start <= span[0] < end]
        if op.row and op.row.symbol and not op.broken and self._entry(op, op[op.row.symbol]) is None:
            names.append(f"@{op[op.row.symbol]}")
        why = "which a pass printed without its module; --mlir-print-ir-module-scope prints that too"
        return f"{names[0]} is not defined in this dump, {why}" if names else None

    def _of_unit(self, placed: PlacedUnit, guessed: set[str]) -> list[Diagnostic | None]:
        """With None for each symbol that is not found, but may be defined by what could not be read."""
        unit = placed.digest
        found: list[Diagnostic | None] = [placed.place(each) for each in unit.diagnostics if not self._is_absence(each)]
        if placed is not self.skeleton and len(unit.symbol_definitions) > 1:
            repeats: list[tuple[Entry, Entry]] = []
            inner = (op for op in unit.symbol_definitions if not isinstance(op.parent, Root))
            self._tables_of([(op.parent, symbol_name(op), op) for op in inner], repeats)
            found += self._repeated(repeats)
        for user in unit.symbol_users:
            found += self._check_user(user, placed, guessed)
        return found

    def _is_whole(self) -> bool:
        """Whether all was read. What could not be read may define any symbol."""
        if self._whole is None:
            self._whole = self.skeleton.unit.is_whole and all(
                self._digest(n).is_whole for n in range(len(self.functions))
            )
        return self._whole

    def _guess(self, name: str, scope: Operation, guessed: set[str]) -> str | None:
        if name not in guessed and len(guessed) >= _MOST_GUESSES:
            return None
        guessed.add(name)
        # The scope may lie in a function, which must not be kept beyond its next edit.
        guesses = self._guesses if _root_of(scope).reading is self.skeleton.reading else {}
        if (scope, name) not in guesses:
            guesses[scope, name] = nearest(f"@{name}", (f"@{known}" for known in self._table(scope)))
        return guesses[scope, name]

    def _has_member(self, user: Operation, row: Row, table: Operation, guessed: set[str]) -> bool:
        """Checks it too."""
        assert row.verify_member
        name, members = user[row.member], self._table(table)
        if name in members:
            if (member := self._resolve(members[name], _DIGEST)) and member.row and not member.broken:
                row.verify_member(user, member)
            return True
        # A foreign op may define any symbol.
        others = (op for op in table.children() if op.name_span[0] not in self._holders)
        if all(op.row for op in others) and all(map(self._is_known, members.values())) and self._is_whole():
            message = f"@{user[row.symbol]} has no @{name}{did_you_mean(self._guess(name, table, guessed))}"
            raise Violation("undefined-symbol", message, row.member)
        return False

    def _check_user(self, user: Operation, placed: PlacedUnit, guessed: set[str]) -> list[Diagnostic | None]:
        row = user.row
        assert row and row.verify_symbol
        name = user[row.symbol]
        target = self._resolve(self._entry(user, name), _DIGEST)
        if target is None:
            scopes = list(self._scopes(user))
            if len(scopes) > 1 or (self.outline.is_excerpt and isinstance(scopes[0], Root)) or not self._is_whole():
                return [None]
            guess = self._guess(name, scopes[0], guessed)
            message = f"@{name} is not defined{did_you_mean(guess)}"
            return [placed.place(diagnose(Violation("undefined-symbol", message, row.symbol, suggestion=guess), user))]
        try:
            if target.row and not target.broken:
                row.verify_symbol(user, target)
                if row.member and not self._has_member(user, row, target, guessed):
                    return [None]
        except Violation as violation:
            note = Note(f"@{name} is defined here", self.locate(target, target.locate("sym_name")))
            return [replace(placed.place(diagnose(violation, user)), notes=(note,))]
        except Unreadable:
            pass
        return []
