"""Binds names to values and labels to blocks, and checks that each definition comes before its uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from mlirvec.base.graphs import Dominance
from mlirvec.base.wording import count, did_you_mean, nearest
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Block, Operation, Region, Use, Value
from mlirvec.ir.types import UNKNOWN
from mlirvec.syntax.parsed import BROKEN_OP

# Past this many diagnostics, a suggestion for each would take longer than it helps.
_MOST_SUGGESTIONS = 50


@dataclass(eq=False, slots=True)
class _Reference:
    use: Use
    op: Operation
    block: Block
    """The block, of the scope that holds this reference, in which the op lies."""
    is_forward: bool


@dataclass(eq=False, slots=True)
class _Scope:
    region: Region
    isolated: bool
    foreign: bool
    ordered: bool
    outer: "list[_Scope]"
    names: dict[str, list[Value]]
    pending: list[_Reference]
    """Uses that are not bound yet, or that are bound to a value of another block."""


class Scopes:
    def __init__(self, report: Callable[[Diagnostic], None], lost_names: set[str]) -> None:
        self._report = report
        self.lost_names = lost_names
        """Those that recovery from a syntax error has removed, so that no use of them is an error."""
        self.redefined: list[Value] = []
        """The values whose name was taken."""
        self._stack: list[_Scope] = []
        self._visible: list[_Scope] = []
        """The innermost first, up to one that is isolated."""
        self._ended: dict[str, list[Value]] = {}
        self._just_ended: list[_Scope] = []
        """Their names go into `_ended` when an error needs them."""
        self._suggestions = 0

    def _error(self, code: str, message: str, use: Use, op: Operation, *notes: Note, guess: str | None = None) -> None:
        self._report(Diagnostic(code, message, use.span, notes=notes, suggestion=guess, op_start=op.name_span[0]))

    def enter(self, region: Region) -> None:
        row = region.op.row
        isolated, ordered = (row.isolated, not row.symbol_table) if row else (False, False)
        scope = _Scope(region, isolated, row is None, ordered, [] if isolated else self._visible, {}, [])
        self._stack.append(scope)
        self._visible = [scope, *scope.outer]

    @property
    def innermost(self) -> dict[str, list[Value]]:
        """The names that the current region has defined so far."""
        return self._stack[-1].names

    def sees_any(self, names: dict[str, list[Value]]) -> bool:
        for scope in self._visible:  # noqa: SIM110, since `any` takes twice as long
            if not names.keys().isdisjoint(scope.names.keys()):
                return True
        return False

    def lookup(self, name: str) -> list[Value] | None:
        return next((scope.names[name] for scope in self._visible if name in scope.names), None)

    def define(self, name: str, values: list[Value]) -> None:
        current = self._stack[-1]
        earlier = None
        for scope in self._visible:
            # A foreign op may be isolated, which frees all names outside it.
            if scope.foreign or (earlier := scope.names.get(name)):
                break
        if earlier:
            self.redefined += values
            note = Note("the first definition is here", earlier[0].span)
            owner = values[0].op or current.region.op
            message = f"{name} is already defined"
            self._report(
                Diagnostic("redefined-value", message, values[0].span, notes=(note,), op_start=owner.name_span[0])
            )
        current.names[name] = values
        for value in values:
            value.block = current.region.blocks[-1]

    def define_results(self, op: Operation) -> None:
        """The results that one name binds have one span."""
        for _, group in groupby(op.results, attrgetter("span")):
            if (values := list(group))[0].name:
                self.define(values[0].name.partition("#")[0], values)

    def use(self, use: Use, op: Operation) -> None:
        for scope in self._visible:
            if values := scope.names.get(use.name):
                self._bind(use, op, values)
                block = scope.region.blocks[-1]
                if values[0].block is not block:
                    scope.pending.append(_Reference(use, op, block, is_forward=False))
                return
        scope = self._stack[-1]
        scope.pending.append(_Reference(use, op, scope.region.blocks[-1], is_forward=True))

    def _bind(self, use: Use, op: Operation, values: list[Value]) -> None:
        if use.number < len(values):
            use.value = values[use.number]
            use.value.uses.append(use)
        elif use.name not in self.lost_names:
            message = f"{use.name} has {count(len(values), 'result')}, so the last is {use.name}#{len(values) - 1}"
            self._error("result-number", message, use, op)

    def leave(self) -> None:
        scope = self._stack[-1]
        self._bind_labels(scope.region)
        dominators = _dominance_in(scope.region) if scope.ordered and len(scope.region.blocks) > 1 else None
        for reference in scope.pending:
            values = scope.names.get(reference.use.name)
            if values is None:
                self._pass_outwards(reference, scope)
                continue
            if reference.is_forward:
                self._bind(reference.use, reference.op, values)
            if scope.ordered and reference.use.value and reference.op.name != BROKEN_OP:
                self._check_order(reference, reference.use.value, dominators)
        self._just_ended.append(self._stack.pop())
        self._visible = [self._stack[-1], *self._stack[-1].outer] if self._stack else []

    def _pass_outwards(self, reference: _Reference, scope: _Scope) -> None:
        use, op = reference.use, reference.op
        if not scope.isolated and len(self._stack) > 1:
            outer = self._stack[-2]
            outer.pending.append(_Reference(use, op, outer.region.blocks[-1], is_forward=True))
        elif use.name in self.lost_names:
            return
        elif outside := next((s.names[use.name] for s in self._stack[:-1] if use.name in s.names), None):
            message = f"{use.name} is defined outside this {scope.region.op.name}, which sees no values from outside"
            self._error("undefined-value", message, use, op, Note("it is defined here", outside[0].span))
        elif (inner := self._of_an_ended_region(use.name)) and scope.region.span[0] < inner[0].span[0]:
            message = f"{use.name} exists only inside the region that defines it"
            self._error("undefined-value", message, use, op, Note("it is defined here", inner[0].span))
        else:
            self._suggestions += 1
            guess = nearest(use.name, _names_around(op), 0.8) if self._suggestions <= _MOST_SUGGESTIONS else None
            self._error("undefined-value", f"{use.name} is not defined{did_you_mean(guess)}", use, op, guess=guess)

    def _of_an_ended_region(self, name: str) -> list[Value] | None:
        for scope in self._just_ended:
            self._ended.update(scope.names)
        self._just_ended.clear()
        return self._ended.get(name)

    def _check_order(self, reference: _Reference, value: Value, dominators: Dominance[Block] | None) -> None:
        use, block = reference.use, reference.block
        if dominators and not dominators.reaches(block):
            return
        if value.block is block:
            own = value.op in (reference.op, *reference.op.ancestors())
            message = f"{use} is used by the op that defines it" if own else f"{use} is used before its definition"
        elif dominators and value.block and not dominators.dominates(value.block, block):
            message = f"{use} is defined in {value.block.label}, and not every path to here goes through that block"
        else:
            return
        if use.name not in self.lost_names:
            self._error("dominance", message, use, reference.op, Note("it is defined here", value.span))
        value.uses.remove(use)
        use.value = None

    def _bind_labels(self, region: Region) -> None:
        blocks: dict[str, Block] = {}
        for block in region.blocks:
            if block.label and blocks.setdefault(block.label, block) is not block:
                note = Note("the first one is here", blocks[block.label].span)
                self._report(
                    Diagnostic("redefined-block", f"{block.label} is already a block", block.span, notes=(note,))
                )
        for op in [op for block in region.blocks for op in block.ops if op.successors]:
            for successor in op.successors:
                successor.block = blocks.get(successor.label)
                if successor.block is None and successor.label not in self.lost_names:
                    code, message = "undefined-block", f"this region has no block {successor.label}"
                elif successor.block is region.blocks[0]:
                    code, message = "branch-target", f"{successor.label} is the entry block, which no branch may enter"
                else:
                    continue
                self._report(Diagnostic(code, message, successor.span, op_start=op.name_span[0]))
                successor.block = None


class NoScopes(Scopes):
    """For what is read apart from the names around it."""

    def __init__(self) -> None:
        self.lost_names = set()
        self.was_asked = False
        """Whether what was read depends on those names after all."""

    def enter(self, region: Region) -> None:
        pass

    def lookup(self, name: str) -> None:
        self.was_asked = True

    def define(self, name: str, values: list[Value]) -> None:
        pass

    def use(self, use: Use, op: Operation) -> None:
        pass

    def leave(self) -> None:
        pass


def _names_around(op: Operation) -> Iterator[str]:
    """Of the values that come before the op, in its block and in those around it."""
    for inner in (op, *op.ancestors()):
        if inner.block is None or (inner is not op and inner.row and inner.row.isolated):
            return
        yield from (value.name for value in inner.block.arguments)
        yield from (
            value.name for earlier in inner.block.ops[: inner.block.ops.index(inner)] for value in earlier.results
        )


def distrust(values: list[Value]) -> None:
    """Silences every later complaint about the types of these values."""
    for value in values:
        value.type = UNKNOWN


def _dominance_in(region: Region) -> Dominance[Block]:
    graph = {
        block: [successor.block for op in block.ops for successor in op.successors if successor.block]
        for block in region.blocks
    }
    return Dominance(graph, region.blocks[0])
