"""The ops at which a run can stop, and the values that are in scope there."""

from collections.abc import Iterator
from functools import lru_cache

from mlirvec.base.graphs import immediate_dominators
from mlirvec.interpreter.entry import Entry
from mlirvec.ir.operations import Block, Operation, Region, Value, symbol_name
from mlirvec.ir.schema.traits import Trait


def offset_of(entry: Entry, op: Operation) -> int:
    """Where the op's name starts. It stands for the op between processes."""
    return entry.chunk.locate(op, op.name_span)[0]


def line_of(entry: Entry, op: Operation) -> int:
    """From 1."""
    return entry.program.source.line_of(offset_of(entry, op)) + 1


def function_around(op: Operation) -> Operation | None:
    return next((each for each in op.ancestors() if each.has_trait(Trait.FUNCTION)), None)


def is_in_structured_op(op: Operation) -> bool:
    """Whether it is in a body that may run on whole arrays, where no listener sees it."""
    return any(each.kind.startswith("linalg.") for each in op.ancestors())


def _bodies(entry: Entry) -> Iterator[Operation]:
    return (op for op in entry.chunk.definitions if op.has_trait(Trait.FUNCTION) and op.region("body"))


def op_from_line(entry: Entry, line: int) -> Operation | None:
    """The op that is written on this line, or else the next one of its function."""
    source = entry.program.source

    def lines(op: Operation) -> range:
        start, end = entry.chunk.locate(op, op.span)
        return range(source.line_of(start) + 1, source.line_of(end) + 2)

    ops = (op for function in _bodies(entry) if line in lines(function) for op in function.walk() if op is not function)
    return next((op for op in ops if lines(op).start >= line or (not op.regions and line in lines(op))), None)


def first_op_of(entry: Entry, name: str) -> Operation | None:
    functions = (op for op in _bodies(entry) if symbol_name(op) == name.strip().removeprefix("@"))
    return next((op for function in functions for op in function.children()), None)


@lru_cache(maxsize=16)
def _dominators(region: Region) -> dict[Block, Block]:
    graph = {
        block: [each.block for op in block.ops[-1:] for each in op.successors if each.block] for block in region.blocks
    }
    return immediate_dominators(graph, region.blocks[0])


def in_scope(op: Operation) -> dict[str, Value]:
    """The values that the op could use, by their names, in the order in which they were defined."""
    runs: list[list[Value]] = []
    while (block := op.block) and not op.has_trait(Trait.FUNCTION):
        ops = block.ops[: block.ops.index(op)]
        while True:
            runs.append([*block.arguments, *(result for each in ops for result in each.results)])
            if (above := _dominators(block.region).get(block, block)) is block:
                break
            block, ops = above, above.ops
        op = block.region.op
    return {value.name: value for run in reversed(runs) for value in run if value.name}
