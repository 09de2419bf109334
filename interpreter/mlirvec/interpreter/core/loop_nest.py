"""The loops that the branches of a region make, and an order of its blocks in which each loop is all of a piece."""

from collections.abc import Collection, Iterator

from mlirvec.ir.operations import Block, Region


def _successors(block: Block, among: Collection[Block]) -> Iterator[Block]:
    return (each.block for op in block.ops[-1:] for each in op.successors if each.block and each.block in among)


def _components(roots: list[Block], among: Collection[Block]) -> list[list[Block]]:
    """Tarjan's strongly connected components, each after those that lead to it, and with its way in first."""
    numbers: dict[Block, int] = {}
    lowest: dict[Block, int] = {}
    open_blocks: list[Block] = []
    found = []
    path: list[tuple[Block | None, Iterator[Block]]] = [(None, reversed(roots))]
    while path:
        block, remaining = path[-1]
        if (target := next(remaining, None)) is None:
            path.pop()
            if block and lowest[block] == numbers[block]:
                members = [open_blocks.pop()]
                while members[-1] is not block:
                    members.append(open_blocks.pop())
                found.append(members[::-1])
                for member in members:
                    del lowest[member]
            elif block and (parent := path[-1][0]):
                lowest[parent] = min(lowest[parent], lowest[block])
        elif target not in numbers:
            numbers[target] = lowest[target] = len(numbers)
            open_blocks.append(target)
            path.append((target, reversed([*_successors(target, among)])))
        elif block and target in lowest:
            lowest[block] = min(lowest[block], numbers[target])
    return found[::-1]


class LoopNest:
    def __init__(self, region: Region) -> None:
        self.headers: dict[Block, tuple[Block, ...]] = {}
        """For each block, the first blocks of the loops around it, the outermost first."""
        self._starts: dict[Block, int] = {}
        self._ends: dict[Block, int] = {}
        """By a loop's header, the place after its last block."""
        self._order(region.blocks[:1], set(region.blocks), ())

    def _order(self, roots: list[Block], among: set[Block], outer: tuple[Block, ...]) -> None:
        for first, *rest in _components(roots, among):
            is_loop = bool(rest) or first in _successors(first, among)
            self.headers[first] = (*outer, first) if is_loop else outer
            self._starts[first] = len(self._starts) + len(self._ends)
            if is_loop:
                self._order([*_successors(first, set(rest))], set(rest), self.headers[first])
                self._ends[first] = len(self._starts) + len(self._ends)

    def place(self, source: Block, target: Block) -> int:
        """Of threads that take this branch. Those that go round a loop again come after all that are still in it."""
        return self._ends[target] if target in self.headers[source] else self._starts[target]
