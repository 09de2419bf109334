"""What the checks report."""

from dataclasses import dataclass
from typing import Literal

from mlirvec.syntax.source import Span

Severity = Literal["error", "warning", "info", "hint"]

REFERENCE_VERSION = 22


@dataclass(frozen=True, slots=True)
class Edit:
    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Note:
    message: str
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    message: str
    span: Span
    severity: Severity = "error"
    notes: tuple[Note, ...] = ()
    fix: tuple[Edit, ...] = ()
    """An upgrade that keeps the meaning."""
    suggestion: str | None = None
    """What was probably meant in place of the span."""
    op_start: int | None = None
    """Where the op's name is: MLIR puts most errors there, so that is the line an `expected-error` names."""
    removed_in: int | None = None
    """The first MLIR release that rejects the text, if this reports an old spelling."""


class Violation(Exception):
    """An op breaks a rule. `at` is a span, or the name of the operand, result or attribute at fault."""

    def __init__(
        self, code: str, message: str, at: Span | str | None = None, *notes: Note | str, suggestion: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.at = at
        self.suggestion = suggestion
        self.notes = tuple(Note(note) if isinstance(note, str) else note for note in notes)


class Doubt(Violation):
    """MLIR's verifier lets the op pass, but it has no meaning. It gets a warning, and cannot be run."""

    def __init__(self, message: str, at: Span | str | None = None) -> None:
        super().__init__("meaningless-op", message, at, "MLIR's verifier does not check this")


class Unreadable(Exception):
    """An op depends on something whose fault is reported elsewhere, or whose meaning we do not know."""
