"""Cuts the IR of a unit down to that of a digest."""

from collections.abc import Iterable

from mlirvec.ir.operations import Operation
from mlirvec.ir.reading.stamps import StampedOperation


def prune(root: Operation, wanted: Iterable[Operation], keeps_stamped: bool) -> None:
    """Leaves the wanted ops and those around them, each with only its name, its attributes and its types.

    The links of the others are cut, which frees them at once, and takes less time than the collector would.
    Stamped ones that may serve again are only taken out of their blocks.
    """
    kept = {root}
    for op in wanted:
        kept.update([op], op.ancestors())
    pending = [root]
    for op in pending:
        is_kept = op in kept
        for value in op.results:
            value.uses.clear()
        for region in op.regions:
            for block in region.blocks:
                for value in block.arguments:
                    value.uses.clear()
                inner = block.ops
                block.ops, block.arguments = list(filter(kept.__contains__, inner)), []
                if keeps_stamped:
                    inner = [each for each in inner if each in kept or type(each) is not StampedOperation]
                pending += inner
            if not is_kept:
                region.blocks.clear()
        if is_kept:
            for use in op.uses():
                use.value = None
        else:
            op.results.clear()
            op.operands.clear()
            op.regions.clear()
