"""What has been worked out for a document, kept from one version of its text to the next."""

from operator import attrgetter
from typing import TYPE_CHECKING

from mlirvec.ide.gpu.previews import Previews
from mlirvec.ide.lit.checks import lit_warnings
from mlirvec.ide.settings import EditorSettings
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.program.program import Program
from mlirvec.syntax.source import Source

if TYPE_CHECKING:
    from mlirvec.ide.inline.evaluation import Values


class Findings:
    def __init__(self) -> None:
        self.previews = Previews()
        self._checked: tuple[Program, int | None, list[Diagnostic]] | None = None
        self._lit: tuple[Source, list[Diagnostic]] | None = None
        self._values: Values | None = None

    def checked(self, program: Program, settings: EditorSettings) -> list[Diagnostic]:
        last = self._checked
        if last is None or last[0] is not program or last[1] != settings.mlir_version:
            found = program.diagnostics(settings.mlir_version)
            self._lit = program.source, (warnings := lit_warnings(program.source, self._lit))
            found = sorted(found + warnings, key=attrgetter("span")) if warnings else found
            last = self._checked = (program, settings.mlir_version, found)
        return last[2]

    @property
    def was_checked(self) -> bool:
        return self._checked is not None

    @property
    def has_values(self) -> bool:
        return self._values is not None

    def values(self, settings: EditorSettings) -> "Values":
        from mlirvec.ide.inline.evaluation import Values  # Imports NumPy, which a server's start must not wait for.

        wanted = (settings.vscale, settings.sample_inputs, settings.choice.target)
        if (values := self._values) is None or (values.vscale, values.uses_samples, values.target) != wanted:
            values = self._values = Values(*wanted)
        return values
