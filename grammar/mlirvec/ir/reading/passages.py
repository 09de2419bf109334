"""Puts stamped ops into their block, a passage at a time. An edit in a long function makes few passages anew."""

from collections.abc import Sequence
from itertools import pairwise

from mlirvec.ir.operations import Block, Value
from mlirvec.ir.reading.scopes import Scopes
from mlirvec.ir.reading.stamps import StampedUse, StampedValue, stamp
from mlirvec.ir.reading.templates import Run, Statement


class Passage:
    """Ops that follow each other, with the names among them bound. That much holds wherever they stand."""

    __slots__ = ("_free", "has_distinct_names", "names", "ops")

    def __init__(self, statements: Sequence[Statement], starts: Sequence[int], block: Block) -> None:
        self.names: dict[str, list[Value]] = {}
        self._free: list[StampedUse] = []
        self.ops, name_count = [], 0
        for number, statement in enumerate(statements):
            self.ops.append(stamp(statement, starts[number], block, self.names, self._free))
            name_count += statement.template.name_count
        self.has_distinct_names = len(self.names) == name_count

    def attach(self, block: Block, scopes: Scopes) -> None:
        """Adds the ops to their block, and binds their uses of names from outside."""
        block.ops += self.ops
        own_names = scopes.innermost
        for use in self._free:
            if (values := own_names.get(use.name)) and not use.number and (bound := values[0]).block is block:
                use.value = bound
                bound.uses.append(use)
            else:
                use.value = None
                scopes.use(use, use.op)
            if use.value is None or use.value.type is not use.type:
                use.op.is_checked = False


class MovablePassage(Passage):
    __slots__ = ("_own_uses",)

    def __init__(self, statements: Sequence[Statement], starts: Sequence[int], block: Block) -> None:
        super().__init__(statements, starts, block)
        values = [value for op in self.ops for value in op.results if isinstance(value, StampedValue)]
        self._own_uses = [(value, len(value.uses)) for value in values]

    def move(self, starts: Sequence[int], block: Block) -> None:
        """Undoes what its last place and the checks there did to it."""
        for op, start in zip(self.ops, starts, strict=True):
            op.block, op.line_start, op.broken = block, start, False
        for value, count in self._own_uses:
            value.block, value.type = block if value.name else None, value.model.type
            del value.uses[count:]


Spares = dict[tuple[Statement, ...], MovablePassage]
"""Passages that no unit holds, by their statements."""


class Stamper:
    """For one reading of a text. With `spares`, it takes what it can from those, and notes what may be spare next."""

    def __init__(self, spares: Spares | None = None) -> None:
        self._spares = spares
        self.reusable: Spares = {}

    def add(self, run: Run, block: Block, scopes: Scopes) -> None:
        """Adds the run's ops to the block, and binds their names."""
        statements, starts = run.statements()
        if self._spares is None:
            _add(Passage(statements, starts, block), block, scopes)
            return
        # The cuts go by the lines themselves, so that an edit moves none but those next to it.
        lone = [number for number, each in enumerate(statements) if each.stands_alone]
        for start, stop in pairwise(sorted({0, len(statements), *lone, *(number + 1 for number in lone)})):
            if passage := self._spares.pop(key := tuple(statements[start:stop]), None):
                passage.move(starts[start:stop], block)
            else:
                passage = MovablePassage(key, starts[start:stop], block)
            if not key[0].stands_alone:
                self.reusable[key] = passage
            _add(passage, block, scopes)


def _add(passage: Passage, block: Block, scopes: Scopes) -> None:
    if passage.has_distinct_names and not scopes.sees_any(passage.names):
        passage.attach(block, scopes)
        scopes.innermost.update(passage.names)
        return
    # A name is taken, so what a use means depends on its place.
    for op in passage.ops:
        Passage([op.statement], [op.line_start], block).attach(block, scopes)
        scopes.define_results(block.ops[-1])
