"""Open documents. Edits apply at once, on the event loop; reading and checking happen in a worker."""

import asyncio
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from mlirvec.dialects import read_program
from mlirvec.ir.program import Program
from mlirvec.syntax.source import Source

if TYPE_CHECKING:
    from mlirvec.ide.values import Values


class Document:
    def __init__(self, source: Source, version: int, worker: Executor) -> None:
        self.source = source
        self.version = version
        self.publishing: asyncio.Task[None] | None = None
        self._worker = worker
        self._program: Program | None = None
        self._values: tuple[Program, Values] | None = None

    def _read(self, source: Source) -> Program:
        if self._program is None or self._program.source is not source:
            self._program = read_program(source, self._program)
        return self._program

    async def program(self) -> Program:
        """Of the text as it is at the call."""
        if self._program and self._program.source is self.source:
            return self._program
        return await asyncio.get_running_loop().run_in_executor(self._worker, self._read, self.source)

    def values(self, program: Program, vscale: int | None) -> "Values":
        from mlirvec.ide.values import Values  # Imports NumPy, which `initialize` must not wait for.

        if self._values is None or self._values[0] is not program or self._values[1].vscale != vscale:
            self._values = (program, Values(vscale))
        return self._values[1]
