"""The types that a half-typed op lacks. It is tried with a guess, which its own checks correct."""

import re
from collections.abc import Mapping

from mlirvec.base.wording import joined
from mlirvec.dialects import read_program
from mlirvec.ide.completion.templates import Draft, Piece, template_of
from mlirvec.ir.types import UNKNOWN, Type, VectorType, element_of
from mlirvec.syntax.source import Source

_NAME = re.compile(r"%[\w$.-]+(?:#\d+)?|[#!][\w$]++(?![.<])")
_MOST_CORRECTIONS = 3
_UNLIKELY_SIZE = 7919
# These are for the op's surroundings, which the trial leaves out.
_BESIDE_THE_POINT = ("misplaced-op", "wrong-terminator", "yield-mismatch", "missing-terminator", "undefined-symbol")


def _operand_types(draft: Draft, visible: Mapping[str, Type]) -> dict[str, list[Type]]:
    pieces = template_of(draft.row.name)
    typed = {pieces[number].group: names for number, names in draft.entries.items() if pieces[number].text[0] == "%"}
    return {group: [visible.get(name, UNKNOWN) for name in names] for group, names in typed.items()}


def _corrected(prefix: str, ending: str) -> tuple[str, bool] | None:
    """Gives the ending that passes the checks, and whether they had to correct it."""
    start = len(prefix.encode())
    for corrections in range(_MOST_CORRECTIONS):
        text = f"{prefix}{ending}\nmy.end\n}}".encode()
        found = read_program(Source(text)).diagnostics()
        errors = [each for each in found if each.severity == "error" and each.code not in _BESIDE_THE_POINT]
        if not errors:
            return ending, corrections > 0
        (first, last), suggestion = errors[0].span, errors[0].suggestion
        if suggestion is None or first < start:
            return None
        ending = (text[start:first] + suggestion.encode() + text[last : start + len(ending.encode())]).decode()
    return None


def _prefix(typed: str, visible: Mapping[str, Type], aliases: Mapping[str, object]) -> str:
    """Writes the start of a function that holds only the op."""
    names = list(dict.fromkeys(_NAME.findall(typed)))
    definitions = "".join(f"{name} = {aliases[name]}\n" for name in names if aliases.get(name) is not None)
    parameters = joined(f"{name.replace('#', '.')}: {visible[name]}" for name in names if name in visible)
    statement = _NAME.sub(lambda name: name[0][0] + name[0][1:].replace("#", "."), typed)
    return f"{definitions}func.func @f({parameters}) {{\n{statement}"


def endings(draft: Draft, visible: Mapping[str, Type], aliases: Mapping[str, object]) -> list[str]:
    """Offers, where a type starts, the rest of the annotation if it follows from the op, or else an operand's type."""
    piece, row = draft.piece, draft.row
    if piece is None or draft.place is None or not piece.is_type or draft.place in draft.entries:
        return []
    known = {group: types for group, types in _operand_types(draft, visible).items() if UNKNOWN not in types}
    rest = [each for each in template_of(row.name)[draft.place :] if not each.is_optional or piece.is_optional]
    if any(each.examples and not each.is_type for each in rest):
        rest = rest[:1]
    results = {group.name for group in row.results}
    # A result may be tied to an operand, as that of `arith.addf` is.
    tied = {g.other: known[g.name] for g in row.operands if g.relation == "=" and known.get(g.name)}
    known = tied | known

    def spelled(each: Piece, guess: Type) -> str:
        return each.text if not each.is_type else joined(known[each.group]) if each.group in known else str(guess)

    is_open = any(each.is_type and each.group not in known for each in rest)
    given = [type_ for types in known.values() for type_ in types]
    guesses: list[Type] = [VectorType.fixed([_UNLIKELY_SIZE], element_of(each)) for each in given[:1]]
    guesses += dict.fromkeys([*given[:2], *map(element_of, given[:1])])
    prefix, found = _prefix(draft.typed, visible, aliases), []
    for guess in guesses:
        outcome = _corrected(prefix, "".join(spelled(each, guess) for each in rest))
        # Where other results would do too, as for a cast, only a correction is more than a guess.
        if outcome and (outcome[1] or not is_open):
            found.append(outcome[0])
            break
    if piece.group in known and (piece.group not in results or not found):
        found.append(joined(known[piece.group]))
    return list(dict.fromkeys(found))
