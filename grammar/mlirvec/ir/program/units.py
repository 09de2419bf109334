"""A unit is what is read and checked in one go: a function, or the skeleton of a chunk."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import NamedTuple

from mlirvec.ir.checking.learning import Statements
from mlirvec.ir.checking.regions import EXCERPT
from mlirvec.ir.checking.verifier import ForeignCheck, verify
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.pruning import prune
from mlirvec.ir.reading.frames import Frames
from mlirvec.ir.reading.passages import Spares, Stamper
from mlirvec.ir.reading.reader import Hidden, Reader
from mlirvec.ir.reading.scopes import Scopes
from mlirvec.ir.reading.templates import Run, inner_runs, runs_in
from mlirvec.ir.reading.types import Aliases, TypeReader
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.long_constants import kept_spans
from mlirvec.syntax.pieces import is_too_large, parse_tolerantly
from mlirvec.syntax.source import Span

PLAIN_MODULE = "builtin.module"
_MOST_CONTEXTS = 32


@dataclass(frozen=True, slots=True)
class Dialects:
    """All that is known about particular ops."""

    rows: Mapping[str, Row]
    """The rows, by every name that an op has."""
    check_foreign: ForeignCheck
    lint: Callable[[Sequence[Operation]], Iterable[Diagnostic]]
    """Takes all ops of a unit, in the order of the text."""
    read_type: TypeReader
    _known: "dict[bytes, Known]" = field(default_factory=dict)

    def known(self, aliases: Aliases | None) -> "Known":
        """Chunks with the same aliases share it."""
        context = aliases.context if aliases else b""
        if (found := self._known.get(context)) is None:
            if len(self._known) >= _MOST_CONTEXTS:
                self._known.clear()
            aliases = aliases or Aliases(False, self.read_type)
            found = self._known[context] = Known(aliases, Statements(self.rows, aliases), Frames(self.rows, aliases))
        return found


class Known(NamedTuple):
    """What has been read under one set of aliases."""

    aliases: Aliases
    statements: Statements
    frames: Frames


class Root(Operation):
    """The implicit module around a unit's ops. That of a function stands for the op that holds it."""

    __slots__ = ("reading", "tables")
    reading: "Reading"
    tables: "dict[Operation, dict[str, Operation | int]]"
    """The symbols inside a function, by their scope, as far as they have been asked for."""


@dataclass(eq=False, slots=True)
class Unit:
    """It depends only on its text, its chunk's aliases and the kind of its module, so it outlives edits elsewhere."""

    root: Root
    aliases: Aliases
    is_whole: bool = False
    """Whether the text could be read at all."""
    diagnostics: Sequence[Diagnostic] = ()
    long_spans: Sequence[Span] = ()
    """The regions, dictionaries, constants and the like that take more than one line."""
    resources: Mapping[str, bytes] = field(default_factory=dict)
    symbol_users: Sequence[Operation] = ()
    symbol_definitions: Sequence[Operation] = ()
    used_symbols: Sequence[str] = ()

    @property
    def outermost_definitions(self) -> list[Operation]:
        return [op for op in self.symbol_definitions if isinstance(op.parent, Root)]


class Reading:
    """A piece of text, which is read when it is first needed. Any thread may ask."""

    __slots__ = ("_aliases", "_dialects", "_digest", "_is_excerpt", "_unit", "module", "name", "spares", "text")
    _choosing = Lock()

    def __init__(
        self, text: bytes, dialects: Dialects, aliases: Aliases | None, module: str = PLAIN_MODULE,
        name: str | None = None, is_excerpt: bool = False,
    ) -> None:  # fmt: skip
        """Takes the text of one unit. Without `aliases` that is a skeleton, which defines them."""
        self.text = text
        self.module = module
        """The kind of its root."""
        self.name = name
        """That of the function, if it is known that the text defines no other symbol at its top."""
        self.spares: Spares | None = None
        """For a long function that is being edited. Each version's digest is made from these, and leaves its own."""
        self._dialects = dialects
        self._aliases = aliases
        self._is_excerpt = is_excerpt
        self._unit: Unit | None = None
        self._digest: Unit | None = None

    @property
    def unit(self) -> Unit:
        if self._unit is None:
            unit = self._read(Stamper())
            with self._choosing:
                self._unit = self._digest = self._unit or unit
        return self._unit

    @property
    def digest(self) -> Unit:
        """The unit, or only those of its ops that define or use a symbol, which take a tenth of the memory."""
        if self._digest:
            return self._digest
        stamper = Stamper(spares := self.spares)
        digest = self._read(stamper)
        prune(digest.root, (*digest.symbol_users, *digest.symbol_definitions), keeps_stamped=spares is not None)
        if spares is not None and stamper.reusable:
            spares.clear()
            spares.update(stamper.reusable)
        return self.adopt(digest)

    def adopt(self, digest: Unit) -> Unit:
        """One that may have been made by another process. The first to come counts."""
        digest.root.reading, digest.aliases = self, self._aliases or digest.aliases
        with self._choosing:
            self._digest = self._digest or digest
        return self._digest

    @property
    def is_read(self) -> bool:
        return self._digest is not None

    @property
    def unit_if_kept(self) -> Unit | None:
        return self._unit

    def doubt_name(self) -> None:
        """What recovery makes of a function with a brace too many or too few may define anything."""
        if list(map(symbol_name, self.unit.outermost_definitions)) != [self.name]:
            self.name = None

    def is_known(self, kind: str) -> bool:
        return kind in self._dialects.rows

    def _new_root(self) -> Root:
        root = Root(self.module, self._dialects.rows[self.module], (0, len(self.text)), (0, 0))
        root.reading, root.tables = self, {}
        root.properties[EXCERPT] = self._is_excerpt
        return root

    def _read(self, stamper: Stamper) -> Unit:
        text = self.text
        kept = kept_spans(text)
        # A skeleton's aliases are not known yet, so only its lines without any have templates.
        known = self._dialects.known(self._aliases)
        runs = [] if is_too_large(kept) else [run for span in kept for run in runs_in(text, span, known.statements.of)]
        # With the aliases of the templates, equal types are one object.
        aliases = self._aliases and known.aliases
        try:
            if aliases and len(kept) == 1 and (filling := known.frames.filling(text, runs)):
                unit, found = Unit(self._new_root(), aliases, long_spans=filling.long_spans), list[Diagnostic]()
                filling.read(unit.root, scopes := Scopes(found.append, set()), stamper)
                return self._checked(unit, scopes, found)
        except RecursionError:
            pass  # The parser's path reports it.
        if runs and (unit := self._parsed(aliases, stamper, kept, runs, recovers=False)).is_whole:
            return unit
        runs = [inner for run in runs for inner in inner_runs(run)]
        if runs and (unit := self._parsed(aliases, stamper, kept, runs)).is_whole:
            return unit
        return self._parsed(aliases, stamper, kept, [])

    def _new_aliases(self, lost_names: set[str]) -> Aliases:
        aliases = Aliases(self._is_excerpt, self._dialects.read_type)
        for name in sorted(name for name in lost_names if name[0] in "#!"):
            aliases.meanings[name] = None
            aliases.definitions.append(name.encode())
        return aliases

    def _parsed(
        self, aliases: Aliases | None, stamper: Stamper, kept: list[Span], runs: list[Run], recovers: bool = True
    ) -> Unit:
        """Stamps the runs, and parses the rest. If one is no series of statements after all, the unit is not whole."""
        parsed = parse_tolerantly(self.text, kept, [run.span for run in runs], recovers)
        root, aliases = self._new_root(), aliases or self._new_aliases(parsed.lost_names)
        found = [Diagnostic(fault.code, fault.message, fault.span) for fault in parsed.faults]
        if parsed.root is None:
            return Unit(root, aliases, diagnostics=found)
        scopes = Scopes(found.append, parsed.lost_names)
        hidden: Hidden = {run.span[0]: partial(stamper.add, run) for run in runs}
        reader = Reader(self._dialects.rows, aliases, found.append, scopes, hidden)
        unit = Unit(root, aliases, long_spans=reader.long_spans, resources=reader.resources)
        try:
            reader.read(parsed.root, root)
            return unit if hidden else self._checked(unit, scopes, found)
        except RecursionError:
            start = len(self.text) - len(self.text.lstrip())
            message = "regions, types or expressions are nested too deeply here to be checked"
            found.append(Diagnostic("too-deep", message, (start, start + 1)))
            return Unit(self._new_root(), aliases, diagnostics=found)

    def _checked(self, unit: Unit, scopes: Scopes, found: list[Diagnostic]) -> Unit:
        """Completes a unit whose ops have been read, with these diagnostics."""
        ops = verify(unit.root, self.text, scopes.redefined, self._dialects.check_foreign, found.append)
        # An error may hide a use or a guard, and a lint must be certain.
        if not any(diagnostic.severity == "error" for diagnostic in found):
            found += self._dialects.lint(ops)
        users, definitions = [], []
        for op in ops:
            if not op.is_checked:
                if op.row and op.row.symbol and not op.broken and op[op.row.symbol]:
                    users.append(op)
                if op.attribute("sym_name"):
                    definitions.append(op)
        unit.is_whole, unit.diagnostics = True, tuple(found)
        unit.symbol_users, unit.symbol_definitions = tuple(users), tuple(definitions)
        if users:
            keys = ((op, key) for op in users if op.row for key in (op.row.symbol, op.row.member) if key)
            unit.used_symbols = tuple({op[key] for op, key in keys})
        return unit
