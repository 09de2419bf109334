"""The one way into `ide` for a server: an `Analysis` of one version of a document, and the types of its answers.

Offsets and spans count bytes. What needs NumPy is imported at the first question, so that a server starts without it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from mlirvec.ide import cursor, fixes, formatting
from mlirvec.ide.completion.completion import Completion, completions
from mlirvec.ide.completion.signatures import Signature, signature_at
from mlirvec.ide.findings import Findings
from mlirvec.ide.gpu.accesses import Access, access_at
from mlirvec.ide.gpu.marks import Mark, marks
from mlirvec.ide.gpu.previews import Choice
from mlirvec.ide.inline.faults import new_faults
from mlirvec.ide.inline.focus import Axis
from mlirvec.ide.lit.highlighting import with_directives
from mlirvec.ide.markdown import plain_text
from mlirvec.ide.navigation import changes, folding, names, outline, passes, trees
from mlirvec.ide.navigation.names import CannotRename, Name
from mlirvec.ide.navigation.outline import Symbol, has_letters
from mlirvec.ide.navigation.scanning import scanned_symbols
from mlirvec.ide.navigation.trees import TOKEN_TYPES
from mlirvec.ide.settings import EditorSettings
from mlirvec.ide.upgrade import in_line_ends_of
from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.preview.records import Preview
from mlirvec.syntax.source import Span

if TYPE_CHECKING:
    from mlirvec.ide.hover.hover import Hover
    from mlirvec.ide.inline.comparing import Report
    from mlirvec.ide.inline.evaluation import Values
    from mlirvec.ide.inline.hints import Hint
    from mlirvec.ide.inline.lanes import LaneView
    from mlirvec.ide.inline.pickers import Picker

__all__ = [
    "TOKEN_TYPES", "Analysis", "Axis", "CannotRename", "Choice", "EditorSettings", "Findings", "Function", "Name",
    "Symbol", "has_letters", "in_line_ends_of", "plain_text", "scanned_symbols",
]  # fmt: skip

Function = tuple[Chunk, Operation]
"""A function with a body, and the chunk that it is in."""
_MOST_MARKED = 8


@dataclass(frozen=True, slots=True)
class Analysis:
    program: Program
    findings: Findings
    settings: EditorSettings
    checkpoint: Callable[[], None]
    """Long work calls it often. It may wait, or raise to stop the work."""

    @property
    def _values(self) -> "Values":
        return self.findings.values(self.settings)

    # Checking

    def diagnostics(self) -> list[Diagnostic]:
        return self.findings.checked(self.program, self.settings)

    def known_faults(self, view: Span) -> list[Diagnostic]:
        """Gives what the evaluations so far have found, and the checks have not."""
        if not self.findings.has_values:
            return []
        return new_faults(self.program, self._values.known_diagnostics(self.program, view), self.diagnostics())

    # Editing

    def completions(self, offset: int) -> tuple[Span, list[Completion]]:
        return completions(self.program, offset)

    def signature_at(self, offset: int) -> Signature | None:
        return signature_at(self.program, offset)

    def indentation_edits(self, unit: str) -> list[Edit]:
        return formatting.indentation_edits(self.program, unit)

    def quick_fixes(self, diagnostics: list[Diagnostic]) -> list[fixes.Fix]:
        return fixes.quick_fixes(self.program, diagnostics)

    def upgrade_of_all(self) -> list[Edit]:
        return fixes.upgrade_of_all(self.program, self.settings.mlir_version)

    def rename(self, offset: int, typed: str) -> list[Edit]:
        """Raises `CannotRename`."""
        return names.rename(self.program, offset, typed)

    # Navigation

    def name_at(self, offset: int) -> Name | None:
        return names.name_at(self.program, offset)

    def outline(self) -> list[Symbol]:
        return outline.outline(self.program, self.checkpoint)

    def symbols_matching(self, query: str) -> list[Symbol]:
        return outline.matching(outline.symbols(self.program), query)

    def folds(self) -> list[folding.Fold]:
        return folding.folds(self.program)

    def selections(self, offset: int) -> list[Span]:
        return trees.selections(self.program, offset)

    def tokens(self, view: Span) -> Iterator[tuple[Span, str]]:
        return with_directives(self.program.source.text, trees.tokens(self.program, view, self.checkpoint))

    def functions_in(self, view: Span) -> Iterator[Function]:
        return cursor.functions_in(self.program, view)

    def function_on(self, line: int) -> Function | None:
        return cursor.function_on(self.program, line)

    def dump_spans(self) -> list[Span]:
        """Gives the dumps of a log, each from its header on. A file that is no log has none."""
        return passes.dump_spans(self.program)

    def changes_at(self, offset: int) -> str:
        return changes.changes_at(self.program, offset, self.checkpoint)

    # Values

    def unevaluated(self, view: Span) -> list[Function]:
        return [each for each in self.functions_in(view) if not self._values.known(self.program, *each)]

    def evaluate(self, function: Function) -> None:
        self._values.evaluate(self.program, *function, self.checkpoint)

    def unlaunched(self, view: Span, distance: Callable[[Function], int], most: int) -> list[Function]:
        """Gives those of the nearest kernels whose threads have no values yet."""
        from mlirvec.ide.inline.starts import is_launched

        kernels = (each for each in sorted(self.functions_in(view), key=distance) if is_launched(*each))
        return [each for each in islice(kernels, most) if self._values.needs_launch(self.program, *each)]

    def launch(self, function: Function) -> None:
        runner = self._values.runner(self.program, function[0], self.diagnostics(), self.checkpoint)
        self._values.launch(runner, function[1])

    def pickers_on(self, line: int) -> "list[Picker]":
        if not self.findings.has_values:
            return []
        from mlirvec.ide.inline.pickers import pickers_on

        return pickers_on(self.program, self._values, line)

    def choose(self, line: int, kind: Axis, number: int) -> bool:
        from mlirvec.ide.inline.pickers import choose

        return choose(self.program, self._values, line, kind, number)

    def hover(self, offset: int) -> "Hover | None":
        from mlirvec.ide.hover.hover import hover

        return hover(self.program, self.findings, self.settings, offset)

    def hints(self, view: Span, counted: Iterable[Function]) -> "list[Hint]":
        """Gives the values in view, and the instruction counts of those `counted` functions that have a preview."""
        from mlirvec.ide.inline.hints import count_hints, value_hints

        found = list(value_hints(self.program, self._values, view, self.checkpoint))
        for function in counted:
            if preview := self.known_preview(function, self.settings.choice):
                found += count_hints(self.program, *function, preview, view)
        return found

    def lanes_at(self, offset: int) -> "LaneView | None":
        from mlirvec.ide.inline.lanes import lanes_at

        target = self.settings.choice.target
        return lanes_at(self.program, self._values, offset, target, self.checkpoint, self.diagnostics())

    def run(self, function: Function) -> str:
        """Runs the function to its end, and gives its output."""
        from mlirvec.ide.inline.running import run_function

        return run_function(self.program, *function, self.settings.vscale, self.settings.choice.target, self.checkpoint)

    def first_change(self, offset: int) -> "Report":
        """Follows the function of the log's dump at the offset. If that dump has several, it follows them all."""
        from mlirvec.ide.inline.comparing import first_change

        functions = changes.dump_at(self.program, offset).functions
        name = functions[0].name if len(functions) == 1 else None
        return first_change(
            self.program.source, name, self.settings.choice.target, self.settings.vscale, self.checkpoint
        )

    def compare_with(self, later: Program) -> "Report":
        from mlirvec.ide.inline.comparing import compare_texts

        target, vscale = self.settings.choice.target, self.settings.vscale
        return compare_texts(self.program.source, later.source, target, vscale, self.checkpoint)

    # AMDGPU code, which the server compiles and hands in

    def known_preview(self, function: Function, choice: Choice) -> Preview | None:
        return self.findings.previews.known(self.program, *function, choice)

    def keep_preview(self, function: Function, choice: Choice, preview: Preview) -> None:
        self.findings.previews.keep(self.program, *function, choice, preview)

    def is_kernel(self, function: Function) -> bool:
        from mlirvec.ide.inline.starts import is_launched

        return is_launched(*function)

    def access_at(self, offset: int) -> Access | None:
        """Gives the load or store there, if it is a kernel's."""
        found = access_at(self.program, offset)
        return found if found and self.is_kernel(found.function) else None

    def marked_kernels(self, view: Span) -> list[Function]:
        """Gives the first kernels in view, once the user has asked for any code of the document."""
        if not self.findings.previews.are_followed:
            return []
        return list(islice(filter(self.is_kernel, self.functions_in(view)), _MOST_MARKED))

    def known_marks(self, view: Span) -> list[Mark]:
        """Gives the advice on those of them that have been compiled."""
        previews = (self.known_preview(each, self.settings.choice) for each in self.marked_kernels(view))
        return list(dict.fromkeys(mark for each in previews if each for mark in marks(self.program.source, each)))

    def advice_fixes(self, view: Span, lines: range) -> list[fixes.Fix]:
        here = (
            each for each in self.known_marks(view) if self.program.source.line_of(each.diagnostic.span[0]) in lines
        )
        return list({m.edits: fixes.Fix(m.fix_title, m.edits, m.diagnostic) for m in here if m.edits}.values())

    def forget_failed_previews(self) -> None:
        self.findings.previews.forget_failures()

    def assembly_text(self, preview: Preview) -> str:
        from mlirvec.ide.gpu.assembly_text import assembly

        return "\n".join(assembly(preview, self.program.source, is_brief=False)) + "\n"
