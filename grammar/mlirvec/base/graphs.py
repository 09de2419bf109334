"""Questions about a control-flow graph, given as each node's successors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reverse_postorder(graph: Mapping[Node, Sequence[Node]], start: Node) -> list[Node]:
    """What `start` reaches, each node before its successors but for those that close a loop."""
    order, seen, stack = [], {start}, [(start, iter(graph.get(start, ())))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(graph.get(node, ()))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def reversed_graph(graph: Mapping[Node, Sequence[Node]]) -> dict[Node, list[Node]]:
    reverse: dict[Node, list[Node]] = {}
    for node, successors in graph.items():
        for successor in successors:
            reverse.setdefault(successor, []).append(node)
    return reverse


def reached(graph: Mapping[Node, Sequence[Node]], starts: Iterable[Node], avoiding: Node | None = None) -> set[Node]:
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found and node != avoiding:
            found.add(node)
            pending += graph.get(node, ())
    return found


def immediate_dominators(graph: Mapping[Node, Sequence[Node]], start: Node) -> dict[Node, Node]:
    order, predecessors = reverse_postorder(graph, start), reversed_graph(graph)
    number = {node: index for index, node in enumerate(order)}
    dominators, changed = {start: start}, True
    while changed:
        changed = False
        for node in order[1:]:
            common, *others = (each for each in predecessors[node] if each in dominators)
            for other in others:
                while common != other:
                    earlier, later = sorted((common, other), key=number.__getitem__)
                    common, other = earlier, dominators[later]
            changed |= dominators.get(node) != common
            dominators[node] = common
    return dominators
