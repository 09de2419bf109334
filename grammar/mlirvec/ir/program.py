"""A whole file, read and checked."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from mlirvec.ir.chunks import Chunk, PlacedUnit
from mlirvec.ir.diagnostics import REFERENCE_VERSION, Diagnostic
from mlirvec.ir.expectations import expected_error_lines
from mlirvec.ir.read_types import Aliases
from mlirvec.ir.units import Dialects, Unit, read_unit
from mlirvec.syntax.outline import Piece, outline
from mlirvec.syntax.source import Source


class Program:
    """Immutable. Units whose text and aliases are those of a unit of `previous` are taken over, not read again."""

    def __init__(self, source: Source, dialects: Dialects, previous: "Program | None" = None) -> None:
        self.source = source
        self._units: dict[Hashable, list[Unit]] = {}
        self.chunks: list[Chunk] = []
        reusable = previous._units if previous else {}

        def place(piece: Piece, aliases: Aliases | None, context: bytes | None) -> PlacedUnit:
            # Equal texts get a unit each, so that an op has one place in the file.
            key = (piece.text, context)
            taken, old = self._units.setdefault(key, []), reusable.get(key, [])
            taken.append(old[len(taken)] if len(taken) < len(old) else read_unit(piece.text, dialects, aliases))
            return PlacedUnit(taken[-1], piece)

        for chunk in outline(source.text):
            skeleton = place(chunk.skeleton, None, None)
            aliases = skeleton.unit.aliases
            context = b"\n".join(aliases.definitions)
            functions = {offset: place(piece, aliases, context) for offset, piece in chunk.functions.items()}
            self.chunks.append(Chunk(chunk.span, skeleton, functions))

    def units(self) -> Iterator[tuple[Chunk, PlacedUnit]]:
        return ((chunk, placed) for chunk in self.chunks for placed in chunk.units)

    def unit_at(self, offset: int) -> tuple[Chunk, PlacedUnit]:
        chunk = next((chunk for chunk in self.chunks if offset < chunk.span[1]), self.chunks[-1])
        inside = (placed for placed in chunk.units[1:] if 0 <= placed.piece.from_file(offset) < len(placed.piece.text))
        return chunk, next(inside, chunk.skeleton)

    def diagnostics(self, version: int | None = None) -> list[Diagnostic]:
        """In the order of the text. `version` is the user's MLIR release; None is 22 or any later one."""
        lines, anywhere = expected_error_lines(self.source)
        found = []
        for chunk in self.chunks:
            expects_any = any(chunk.span[0] <= offset < chunk.span[1] for offset in anywhere)
            for diagnostic in chunk.diagnostics():
                if diagnostic.removed_in and version and version < diagnostic.removed_in:
                    continue
                if diagnostic.code == "newer-mlir" and version:
                    if version > REFERENCE_VERSION:
                        continue
                    diagnostic = replace(diagnostic, severity="error")
                if diagnostic.severity == "error" and (expects_any or self._is_on(diagnostic, lines)):
                    diagnostic = replace(diagnostic, severity="hint")
                found.append(diagnostic)
        return sorted(found, key=lambda diagnostic: diagnostic.span)

    def _is_on(self, diagnostic: Diagnostic, lines: set[int]) -> bool:
        offsets = [diagnostic.span[0], diagnostic.op_start]
        if diagnostic.code == "yield-mismatch":
            # MLIR blames the terminator for some ops, and the op around it for others.
            offsets += [note.span[0] for note in diagnostic.notes if note.span]
        return any(self.source.line_of(offset) in lines for offset in offsets if lines and offset is not None)
