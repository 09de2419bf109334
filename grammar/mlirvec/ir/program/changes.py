"""Which functions of a chunk need their symbols checked again after edits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mlirvec.ir.operations import symbol_name
from mlirvec.ir.program.units import Reading, Unit
from mlirvec.syntax.boundaries import header


def _seen_from_outside(unit: Unit) -> object:
    """All of a function that the checks of other functions rest on."""
    # After a syntax error, there may be more than the one op that the header starts.
    text = unit.root.reading.text
    return header(text) if unit.root.reading.name else text, [(op.name, op.broken) for op in unit.outermost_definitions]


@dataclass(frozen=True, slots=True)
class Changes:
    """What has happened since the chunk was last checked. Functions go by their numbers."""

    suspects: frozenset[int]
    """The functions that had a diagnostic, or a symbol that was not found."""
    replaced: Mapping[int, Reading | None] = field(default_factory=dict)
    """Each replaced function, with what was checked in its place, if anything was."""
    others: tuple[Reading, ...] = ()
    """Further pieces whose symbols have come or gone."""

    def with_edit(self, number: int, old: Reading) -> "Changes":
        return Changes(self.suspects, {number: old, **self.replaced}, self.others)

    def renumbered(self, old: Sequence[Reading], new: Mapping[Reading, int], others: Iterable[Reading]) -> "Changes":
        checked = {reading: number for number, reading in enumerate(old) if number not in self.replaced}
        gone = [*filter(None, self.replaced.values()), *(checked.keys() - new.keys())]
        return Changes(
            frozenset(new[old[number]] for number in self.suspects if old[number] in new),
            {new[reading]: None for reading in new.keys() - checked.keys()},
            (*self.others, *gone, *others),
        )

    def numbers_to_check(self, functions: Sequence[Reading], digest_of: Callable[[int], Unit]) -> list[int]:
        """An edit inside a body changes nothing for the other functions, and any other only for those that name it."""
        changed = [reading.digest for reading in self.others]
        for number, old in self.replaced.items():
            new = digest_of(number)
            if old is None or _seen_from_outside(old.digest) != _seen_from_outside(new):
                changed += [new, old.digest] if old else [new]
        numbers = self.suspects.union(self.replaced)
        if names := {symbol_name(op) for unit in changed for op in unit.symbol_definitions}:
            numbers |= {n for n, reading in enumerate(functions) if not names.isdisjoint(reading.digest.used_symbols)}
        return sorted(numbers)
