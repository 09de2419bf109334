"""Keeps the AMDGPU code of a document's functions until they change. The caller compiles it."""

from collections.abc import Hashable
from dataclasses import dataclass

from mlirvec.amdgpu.targets import Target
from mlirvec.ide.dependencies import placed_behind
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.preview.records import Preview

_MOST_KEPT = 32


@dataclass(frozen=True, slots=True)
class Choice:
    """What a function is compiled for."""

    target: Target
    wave: bool = False
    vscale: int = 1


class Previews:
    """Holds the latest previews of a document. One thread may change it, and any may look."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Preview] = {}
        self.are_followed = False
        """Whether the user has asked for one, from when on the kernels in view are compiled after each edit."""

    @staticmethod
    def _key(program: Program, chunk: Chunk, function: Operation, choice: Choice) -> Hashable:
        """A preview has lines and columns in it, so it also depends on where the code is."""
        starts = [(placed.unit, placed.piece.to_file(0)) for placed in placed_behind(chunk, function)]
        places = tuple((unit, program.source.position(start)) for unit, start in starts)
        return function, chunk.line_and_column(program.source, function, function.span), places, choice

    def known(self, program: Program, chunk: Chunk, function: Operation, choice: Choice) -> Preview | None:
        return self._kept.get(self._key(program, chunk, function, choice))

    def keep(self, program: Program, chunk: Chunk, function: Operation, choice: Choice, preview: Preview) -> None:
        self._kept[self._key(program, chunk, function, choice)] = preview
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]

    def forget_failures(self) -> None:
        """Drops the previews on which LLVM failed, since its worker may have been killed from outside."""
        self._kept = {key: each for key, each in self._kept.copy().items() if not has_failed(each)}


def has_failed(preview: Preview) -> bool:
    return any(error.code == "back-end" for error in preview.errors)
