"""The ops of a skeleton that hold its functions, and whether a function can be read apart from its holder."""

from collections.abc import Mapping

from mlirvec.ir.operations import Operation
from mlirvec.ir.program.units import PLAIN_MODULE
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.boundaries import PLAIN_FUNCTION
from mlirvec.syntax.outline import Outline


def holders_of(outline: Outline, root: Operation) -> dict[int, Operation | None]:
    """The op that holds each function, by its anchor. Recovery may have dropped a placeholder."""
    anchors = set(outline.anchors)
    return {op.name_span[0]: op.parent for op in root.walk() if op.generic and op.name_span[0] in anchors}


def nesting_of(root: Operation) -> tuple[dict[Operation | None, int], list[tuple[str, int]]]:
    """A number for each op with regions; and the name of each, with the number of the one around it."""
    ops = [op for op in root.walk() if op.regions or op is root]
    numbers: dict[Operation | None, int] = {None: -1} | {op: number for number, op in enumerate(ops)}
    return numbers, [(op.name, numbers[op.parent]) for op in ops]


def _among_values(root: Operation) -> set[Operation]:
    """The ops in which, or around which, a value is defined."""
    found = set()
    for op in root.walk():
        has_arguments = any(block.arguments for region in op.regions for block in region.blocks)
        if op.regions and (has_arguments or op.parent in found or any(inner.results for inner in op.children())):
            found.add(op)
    return found


def _module(row: Row | None, holder: Operation) -> str | None:
    if holder.row and (not holder.row.symbol_table or (row and row.parents and holder.kind not in row.parents)):
        return None
    return row.parents[0] if row and row.parents else holder.kind if holder.row else PLAIN_MODULE


def modules_of(outline: Outline, root: Operation, rows: Mapping[str, Row]) -> list[str] | None:
    """For each function, the kind of op that stands for its holder when it is read apart.

    None if that would not do for one of them: it is out of place, or may use a value from outside.
    """
    places = [place for place in zip(outline.kinds, outline.anchors, strict=True) if place[0] != PLAIN_FUNCTION]
    holders, unfit = (holders_of(outline, root), _among_values(root)) if places else ({}, set())
    modules = {}
    for kind, anchor in set(places):
        holder = holders.get(anchor)
        if holder is None or holder in unfit or (module := _module(rows.get(kind), holder)) is None:
            return None
        modules[kind, anchor] = module
    return [modules.get(place, PLAIN_MODULE) for place in zip(outline.kinds, outline.anchors, strict=True)]
