"""A unit is what is read and checked in one go: a function, or the skeleton of a chunk."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.read_types import Aliases
from mlirvec.ir.reader import Reader
from mlirvec.ir.rows import Row
from mlirvec.ir.verifier import ForeignCheck, verify
from mlirvec.syntax.recovery import parse_tolerantly
from mlirvec.syntax.source import Span


@dataclass(frozen=True, slots=True)
class Dialects:
    """All that is known about particular ops."""

    rows: Mapping[str, Row]
    """By every name that an op has."""
    check_foreign: ForeignCheck
    lint: Callable[[Operation], Iterable[Diagnostic]]


@dataclass(eq=False, slots=True)
class Unit:
    """It depends only on its text and its chunk's aliases, so it outlives edits elsewhere. It never changes."""

    root: Operation
    aliases: Aliases
    is_whole: bool = False
    """False if the text could not be read at all."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    attribute_spans: list[Span] = field(default_factory=list)
    resources: dict[str, bytes] = field(default_factory=dict)
    symbol_users: list[Operation] = field(default_factory=list)
    symbol_definitions: list[Operation] = field(default_factory=list)


def read_unit(text: bytes, dialects: Dialects, aliases: Aliases | None) -> Unit:
    """Without `aliases` the text is a skeleton, which defines them."""
    parsed = parse_tolerantly(text)
    if aliases is None:
        aliases = Aliases()
        for name in sorted(name for name in parsed.lost_names if name[0] in "#!"):
            aliases.meanings[name] = None
            aliases.definitions.append(name.encode())
    span = (0, len(text))
    unit = Unit(Operation("builtin.module", dialects.rows["builtin.module"], span, (0, 0)), aliases)
    unit.diagnostics += [Diagnostic("syntax", fault.message, fault.span) for fault in parsed.faults]
    if parsed.root is None:
        return unit
    reader = Reader(dialects.rows, aliases, unit.diagnostics.append, parsed.lost_names)
    try:
        root = reader.read(parsed.root, span)
        verify(root, text, reader.redefined, dialects.check_foreign, unit.diagnostics.append)
        has_errors = any(diagnostic.severity == "error" for diagnostic in unit.diagnostics)
        # An error may hide a use or a guard, and a lint must be certain.
        unit.diagnostics += [] if has_errors else dialects.lint(root)
    except RecursionError:
        start = len(text) - len(text.lstrip())
        message = "regions, types or expressions are nested too deeply here to be checked"
        unit.diagnostics.append(Diagnostic("too-deep", message, (start, start + 1)))
        return unit
    unit.root, unit.is_whole = root, True
    unit.attribute_spans, unit.resources = reader.attribute_spans, reader.resources
    for op in root.walk():
        if op.row and op.row.symbol and not op.broken:
            unit.symbol_users.append(op)
        if "sym_name" in op.attributes:
            unit.symbol_definitions.append(op)
    return unit
