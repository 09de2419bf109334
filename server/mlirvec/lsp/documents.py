"""Open documents. Edits apply at once, on the event loop; reading and checking happen in a worker."""

import asyncio
from collections.abc import Hashable
from functools import partial

from mlirvec.base.pool import Pool
from mlirvec.dialects import read_program
from mlirvec.ide.facade import (
    Findings,
    Function,
)
from mlirvec.ir.program.program import Program
from mlirvec.lsp.scheduling import Scheduler
from mlirvec.syntax.source import Source, Span

_NEARBY_BYTES = 50_000


class Document:
    def __init__(self, source: Source, version: int, scheduler: Scheduler) -> None:
        self.source = source
        self.version = version
        self.is_open = True
        self.focus = 0
        """Where the user last edited or looked."""
        self.reporting: asyncio.Task[None] | None = None
        self.is_pulled = False
        """Whether the client asks for its diagnostics, so that they need no pushing."""
        self.has_pushed = False
        self.has_lenses = False
        self.readers: Pool | None = None
        self.findings = Findings()
        self.compiling: dict[Hashable, asyncio.Task[bool]] = {}
        self._anchor = 0
        self._scheduler = scheduler
        self._program: Program | None = None

    @property
    def nearby(self) -> Span:
        """The part that is run, and gets lenses, so that an edit costs the same in a file of any size."""
        return self._anchor - _NEARBY_BYTES, self._anchor + _NEARBY_BYTES

    def narrowed(self, view: Span) -> Span:
        """Cuts a view down to the nearby part if it is longer, since some editors ask about the whole file."""
        start, end = self.nearby
        return view if view[1] - view[0] <= end - start else (max(view[0], start), min(view[1], end))

    def distance(self, function: Function) -> int:
        """Gives the bytes between the function and the focus."""
        start, end = function[0].locate(function[1], function[1].span)
        return max(start - self.focus, self.focus - end, 0)

    def look_at(self, view: Span) -> bool:
        """Moves the focus into the view. Tells whether that lies outside the part that has been run."""
        if view[0] <= self.focus <= view[1]:
            return False
        start, end = self.nearby
        self.focus = sum(view) // 2
        if start <= view[0] and view[1] <= end:
            return False
        self._anchor = self.focus
        return True

    def _read(self, source: Source) -> Program:
        if self._program is None or self._program.source is not source:
            self._program = read_program(source, self._program)
        return self._program

    async def program(self) -> Program:
        """Reads the text as it is at the call."""
        if self._program and self._program.source is self.source:
            return self._program
        return await self._scheduler.at_once("checking", partial(self._read, self.source))
