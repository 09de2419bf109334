"""Reads affine maps and sets, and the subscripts of affine ops."""

from collections.abc import Callable

from tree_sitter import Node

from mlirvec.ir.affine import AffineMap, Expression, IntegerSet, Variable, combine, is_symbolic
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.reading.literals import read_integer
from mlirvec.syntax.limits import DEEPEST, too_deep
from mlirvec.syntax.parser import child, optional_child, parts, text_of

Lookup = Callable[[Node], Variable]


def read_expression(node: Node, lookup: Lookup, depth: int = 0) -> Expression:
    if depth > DEEPEST:
        raise Violation("too-deep", too_deep("sums, products and parentheses are"), (node.end_byte - 1, node.end_byte))
    match node.type:
        case "integer_literal":
            if abs(number := read_integer(node)) >= 2**63:
                raise Violation(
                    "literal-range", "a constant in an affine expression must be below 2^63", node.byte_range
                )
            return number
        case "affine_parentheses":
            return read_expression(parts(node)[0], lookup, depth + 1)
        case "affine_negation":
            return combine("*", read_expression(parts(node)[0], lookup, depth + 1), -1)
        case "affine_binary":
            lhs, rhs = (read_expression(child(node, side), lookup, depth + 1) for side in ("lhs", "rhs"))
            operator = child(node, "operator").type
            if operator == "-":
                return combine("+", lhs, combine("*", rhs, -1))
            if operator == "*" and not is_symbolic(lhs) and not is_symbolic(rhs):
                message = "this is not affine: one side of '*' must hold only constants and symbols"
                raise Violation("affine-expression", message, node.byte_range)
            if operator not in "+*" and not is_symbolic(rhs):
                message = f"this is not affine: the right of '{operator}' must hold only constants and symbols"
                raise Violation("affine-expression", message, node.byte_range)
            return combine(operator, lhs, rhs)
    return lookup(node)


def _declarations(node: Node) -> tuple[int, int, Lookup]:
    declared: dict[str, Variable] = {}
    counts = []
    for is_symbol, field in enumerate(("dimensions", "symbols")):
        names = parts(group) if (group := optional_child(node, field)) else []
        counts.append(len(names))
        for position, name in enumerate(names):
            if text_of(name) in declared:
                raise Violation("affine-expression", f"{text_of(name)} is declared twice", name.byte_range)
            declared[text_of(name)] = Variable(bool(is_symbol), position)

    def lookup(name: Node) -> Variable:
        if text_of(name) not in declared:
            message = f"{text_of(name)} is not declared here; the names are: {', '.join(declared) or 'none'}"
            raise Violation("affine-expression", message, name.byte_range)
        return declared[text_of(name)]

    return counts[0], counts[1], lookup


def read_map(node: Node) -> AffineMap:
    dimensions, symbols, lookup = _declarations(node)
    results = (read_expression(result, lookup) for result in node.children_by_field_name("results"))
    return AffineMap(dimensions, symbols, tuple(results))


def read_set(node: Node) -> IntegerSet:
    dimensions, symbols, lookup = _declarations(node)
    results, equalities = [], []
    for constraint in node.children_by_field_name("constraints"):
        lhs, rhs = (read_expression(child(constraint, side), lookup) for side in ("lhs", "rhs"))
        operator = child(constraint, "operator").type
        larger, smaller = (rhs, lhs) if operator == "<" else (lhs, rhs)
        results.append(combine("+", larger, combine("*", smaller, -1)))
        equalities.append(operator == "=")
    return IntegerSet(AffineMap(dimensions, symbols, tuple(results)), tuple(equalities))


def read_subscripts(expressions: list[Node]) -> tuple[AffineMap, list[Node]]:
    """The map that expressions over values spell, and its operands: the dimensions, then the symbols."""
    operands: tuple[list[Node], list[Node]] = ([], [])

    def lookup(node: Node) -> Variable:
        if node.type == "bare_id":
            raise Violation("affine-expression", f"a subscript takes values: write %{text_of(node)}", node.byte_range)
        is_symbol = node.type == "affine_symbol_use"
        operands[is_symbol].append(parts(node)[0] if is_symbol else node)
        return Variable(is_symbol, len(operands[is_symbol]) - 1)

    results = tuple(read_expression(expression, lookup) for expression in expressions)
    return AffineMap(len(operands[0]), len(operands[1]), results), operands[0] + operands[1]
