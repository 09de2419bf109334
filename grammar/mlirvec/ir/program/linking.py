"""Lets other files supply the bodies of the functions that a program only declares."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk, PlacedUnit
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
from mlirvec.syntax.source import Source


class JoinedSource(Source):
    """The texts of several files, one after another, so that one offset names a place in any of them."""

    def __init__(self, names: Sequence[str], sources: Sequence[Source]) -> None:
        super().__init__(b"\n".join(source.text for source in sources))
        self.starts = [0, *accumulate(len(source.text) + 1 for source in sources[:-1])]
        self._names, self._sources = names, sources

    def origin(self, name: str, offset: int) -> tuple[str, int, int]:
        number = bisect_right(self.starts, offset) - 1
        return self._sources[number].origin(self._names[number], offset - self.starts[number])


def _is_function(op: Operation, has_body: bool) -> bool:
    return op.has_trait(Trait.FUNCTION) and not op.broken and bool(op.region("body")) == has_body


class _LinkedChunk(Chunk):
    """A chunk that also answers for the ops of the linked files."""

    def __init__(self, own: Chunk, others: Sequence[Chunk]) -> None:
        vars(self).update(vars(own))
        self._parts = [own, *others]
        self.bodies: dict[Operation, Operation] = {}
        """The definition that each declaration stands for."""

    def declares(self, name: str) -> bool:
        return any(chunk.declares(name) for chunk in self._parts)

    def owner(self, op: Operation) -> Chunk:
        return next(chunk for chunk in self._parts if chunk.holds(op))

    def placed(self, op: Operation) -> PlacedUnit:
        return self.owner(op).placed(op)

    def lookup(self, user: Operation, name: str) -> Operation | None:
        found = self.owner(user).lookup(user, name)
        return self.bodies.get(found, found) if found else None

    def member(self, table: Operation, name: str) -> Operation | None:
        return self.owner(table).member(table, name)

    def absence(self, op: Operation) -> str | None:
        return self.owner(op).absence(op)

    def _error(self, code: str, message: str, op: Operation, other: Operation) -> Diagnostic:
        note = Note("this is the other one", self.locate(other, other.locate("sym_name")))
        return Diagnostic(code, message, self.locate(op, op.locate("sym_name")), notes=(note,))

    def resolve(self) -> list[Diagnostic]:
        """Finds a body for each declaration in the other files. Gives the errors."""
        symbols = [(chunk, op) for chunk in self._parts for op in chunk.definitions]
        offered: dict[str | None, list[tuple[Chunk, Operation]]] = {}
        for chunk, op in symbols:
            if _is_function(op, has_body=True) and op.properties.get("sym_visibility") != "private":
                offered.setdefault(symbol_name(op), []).append((chunk, op))
        errors = []
        for chunk, declared in symbols:
            name = symbol_name(declared)
            bodies = [op for home, op in offered.get(name, ()) if home is not chunk]
            if not bodies or not _is_function(declared, has_body=False):
                continue
            if len(bodies) > 1:
                errors.append(self._error("redefined-symbol", f"@{name} is defined twice", bodies[1], bodies[0]))
            elif (signature := bodies[0]["function_type"]) != declared["function_type"]:
                message = f"@{name} is declared as {declared['function_type']}, but defined as {signature}"
                errors.append(self._error("call-signature", message, declared, bodies[0]))
            self.bodies[declared] = bodies[0]
        return errors


def link(
    name: str, program: Program, chunk: Chunk, libraries: Sequence[tuple[str, Program]]
) -> tuple[Program, Chunk, list[Diagnostic]]:
    """The program and one of its chunks, with the named libraries behind them; and the errors that these bring."""
    names, programs = zip((name, program), *libraries, strict=True)
    source = JoinedSource(names, [each.source for each in programs])
    moved = [each.within(source, start) for each, start in zip(programs, source.starts, strict=True)]
    linked = _LinkedChunk(chunk, [each for library in moved[1:] for each in library.chunks])
    errors = [found for library in moved[1:] for found in library.diagnostics() if found.severity == "error"]
    return moved[0], linked, errors or linked.resolve()
