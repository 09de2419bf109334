"""The symbols of a file, nested as they are in it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mlirvec.ide.navigation.passes import passes
from mlirvec.ir.operations import symbol_name
from mlirvec.ir.program.program import Program
from mlirvec.syntax.parsed import BROKEN_OP
from mlirvec.syntax.source import Span


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    kind: str
    """The name of the op that defines the symbol, or `pass`."""
    detail: str
    span: Span
    name_span: Span
    children: list["Symbol"] = field(default_factory=list)


def symbols(program: Program) -> list[Symbol]:
    outermost: list[Symbol] = []
    around: list[Symbol] = []
    for chunk in program.chunks:
        # A foreign op that names a symbol may only be using it, unless it has a body.
        for op in (op for op in chunk.declarations if (op.row or op.regions) and symbol_name(op)):
            type_ = op.properties.get("function_type") or op.properties.get("type") or op.name.removeprefix(BROKEN_OP)
            name = f"@{symbol_name(op)}".encode(errors="replace").decode()
            symbol = Symbol(
                name, op.kind, str(type_), chunk.locate(op, op.span), chunk.locate(op, op.locate("sym_name"))
            )
            while around and around[-1].span[1] <= symbol.span[0]:
                around.pop()
            (around[-1].children if around else outermost).append(symbol)
            around.append(symbol)
    return outermost


def outline(program: Program, checkpoint: Callable[[], None]) -> list[Symbol]:
    """Gives the symbols. Those of an IR log stand under the pass that printed them."""
    found, left = list[Symbol](), symbols(program)[::-1]
    for each in passes(program):
        checkpoint()
        title = each.title + " (no change)" * each.changed_nothing
        symbol = Symbol(title, "pass", "", each.span, each.header)
        while left and left[-1].span[0] < each.span[1]:
            (symbol.children if left[-1].span[0] >= each.span[0] else found).append(left.pop())
        found.append(symbol)
    return found + left[::-1]


def has_letters(name: str, query: str) -> bool:
    """Tells whether the name has the query's letters in their order, in either case."""
    letters = iter(name.lower())
    return all(letter in letters for letter in query.lower())


def matching(found: list[Symbol], query: str) -> list[Symbol]:
    """Gives the symbols, at any depth, that match the query."""
    return [each for s in found for each in [s] * has_letters(s.name, query) + matching(s.children, query)]
