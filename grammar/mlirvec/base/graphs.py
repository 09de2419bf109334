"""Questions about a control-flow graph, given as each node's successors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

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
    """For each node that `start` reaches, by the algorithm of Cooper, Harvey and Kennedy. `start` is its own."""
    order, predecessors = reverse_postorder(graph, start), reversed_graph(graph)
    number = {node: index for index, node in enumerate(order)}
    dominators, changed = {start: start}, True
    while changed:
        changed = False
        for node in order[1:]:
            common, *others = (each for each in predecessors[node] if each in dominators)
            for other in others:
                while common != other:
                    if number[common] > number[other]:
                        common = dominators[common]
                    else:
                        other = dominators[other]
            changed |= dominators.get(node) != common
            dominators[node] = common
    return dominators


class Dominance(Generic[Node]):
    """Says in constant time whether every path from `start` to a node goes through another."""

    def __init__(self, graph: Mapping[Node, Sequence[Node]], start: Node) -> None:
        parents = immediate_dominators(graph, start)
        # In this order of the dominator tree, the nodes that one dominates follow it without a gap.
        order = reverse_postorder(reversed_graph({node: [parent] for node, parent in parents.items()}), start)
        self._places = {node: place for place, node in enumerate(order)}
        self._sizes = dict.fromkeys(order, 1)
        for node in reversed(order[1:]):
            self._sizes[parents[node]] += self._sizes[node]

    def reaches(self, node: Node) -> bool:
        return node in self._places

    def dominates(self, first: Node, second: Node) -> bool:
        """A node dominates itself. The answer is no if either cannot be reached."""
        if not (self.reaches(first) and self.reaches(second)):
            return False
        return 0 <= self._places[second] - self._places[first] < self._sizes[first]
