"""Puts stamped ops into their block, a passage at a time. An edit in a long function makes few passages anew."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from mlirvec.ir.operations import Block, Value
from mlirvec.ir.reading.scopes import Scopes
from mlirvec.ir.reading.stamps import StampedUse, stamp
from mlirvec.ir.reading.templates import Run, Statement


class Passage:
    """Ops that follow each other, with the names among them bound. That much holds wherever they stand."""

    __slots__ = ("_free", "_own_uses", "_values", "has_distinct_names", "names", "ops")

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.names: dict[str, list[Value]] = {}
        self._free: list[StampedUse] = []
        self.ops = [stamp(statement, self.names, self._free) for statement in statements]
        self.has_distinct_names = len(self.names) == sum([each.template.name_count for each in statements])
        self._values: list[Any] = [value for op in self.ops for value in op.results]
        self._own_uses = [len(value.uses) for value in self._values]

    def attach(self, block: Block, starts: Sequence[int], scopes: Scopes) -> None:
        """Undoes what its last place and the checks there did to it, and binds its uses of names from outside."""
        for op, start in zip(self.ops, starts, strict=True):
            op.block, op.line_start, op.broken = block, start, False
        for value, count in zip(self._values, self._own_uses, strict=True):
            value.block, value.type = block if value.name else None, value.model.type
            del value.uses[count:]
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


Spares = dict[tuple[Statement, ...], Passage]
"""Passages that no unit holds, by their statements."""


class Stamper:
    """For one reading of a text. With `spares`, it takes what it can from those, and notes what may be spare next."""

    def __init__(self, spares: Spares | None = None) -> None:
        self._spares = spares
        self.reusable: Spares = {}

    def _passages(self, statements: Sequence[Statement]) -> Iterator[tuple[slice, Passage]]:
        if self._spares is None:
            yield slice(None), Passage(statements)
            return
        # The cuts go by the lines themselves, so that an edit moves none but those next to it.
        lone = [number for number, each in enumerate(statements) if each.stands_alone]
        for start, stop in pairwise(sorted({0, len(statements), *lone, *(number + 1 for number in lone)})):
            key = tuple(statements[start:stop])
            passage = self._spares.pop(key, None) or Passage(key)
            if not key[0].stands_alone:
                self.reusable[key] = passage
            yield slice(start, stop), passage

    def add(self, run: Run, block: Block, scopes: Scopes) -> list[Value]:
        """Adds the run's ops to the block, and binds their names. Gives the values whose name was taken."""
        (statements, starts), redefined = run.statements(), list[Value]()
        for part, passage in self._passages(statements):
            if passage.has_distinct_names and not scopes.sees_any(passage.names):
                passage.attach(block, starts[part], scopes)
                scopes.innermost.update(passage.names)
                continue
            for statement, start in zip(statements[part], starts[part], strict=True):
                Passage([statement]).attach(block, [start], scopes)
                for _, group in groupby(block.ops[-1].results, lambda value: value.span):
                    values = list(group)
                    if values[0].name and not scopes.define(values[0].name.partition("#")[0], values):
                        redefined += values
        return redefined
