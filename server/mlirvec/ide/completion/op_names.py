"""Which ops may be written at a place, and their snippets there."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from mlirvec.base.wording import joined
from mlirvec.dialects import ROWS
from mlirvec.dialects.foreign import current_rows
from mlirvec.ide.completion.templates import escaped, snippet_of, template_of
from mlirvec.ir.checking.regions import body_of
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, Region
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import UNKNOWN


def region_at(op: Operation, inside: int) -> Region | None:
    regions = (region for holder in (op, *op.ancestors()) for region in holder.regions)
    return next((region for region in regions if region.span[0] < inside < region.span[1]), None)


@cache
def _claimed() -> frozenset[str]:
    """Gives the terminators that some op names as its own."""
    return frozenset(name for row in current_rows(ROWS) for body in row.bodies for name in body.terminators or ())


def _may_end(row: Row, region: Region | None) -> bool:
    if region is None or region.op.row is None:
        return region is not None and not row.parents
    body, holder = body_of(region), region.op.kind
    if body and body.terminators is not None:
        return row.name in body.terminators
    if row.parents:
        return holder in row.parents
    if Trait.RETURN in row.traits:
        return row.name.partition(".")[0] == holder.partition(".")[0]
    return row.name not in _claimed()


def _terminator_snippet(row: Row, region: Region | None) -> str:
    """A terminator that only passes values gets a place for each that the op around it takes."""
    places = [piece for piece in template_of(row.name) if piece.examples]
    body = body_of(region) if region and not region.op.broken else None
    if region and body and body.yields and len(row.operands) == 1 and [p.is_type for p in places] == [False, True]:
        with suppress(Violation, Unreadable):
            if UNKNOWN not in (types := body.yields(region.op)):
                values = joined(f"${{{number + 1}:%value}}" for number in range(len(types)))
                return row.name + f" {values} : {escaped(joined(types))}" * bool(types)
    return snippet_of(row.name)


def ops_for(region: Region | None) -> Iterator[tuple[str, Row, str]]:
    """Yields each name with its row and snippet. In a function, its dialect's ops have their short names too."""
    function = (
        next((op for op in (region.op, *region.op.ancestors()) if op.row and op.row.isolated), None) if region else None
    )
    dialect = function.kind.partition(".")[0] if function else None
    for row in current_rows(ROWS):
        if row.terminator and not _may_end(row, region):
            continue
        snippet = _terminator_snippet(row, region) if row.terminator else snippet_of(row.name)
        yield row.name, row, snippet
        for short in row.aliases:
            if row.name == f"{dialect}.{short}":
                yield short, row, short + snippet.removeprefix(row.name)
