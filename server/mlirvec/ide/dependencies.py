"""What a function's behaviour rests on, so that what was worked out for it can outlive edits elsewhere."""

import re
from itertools import islice

from mlirvec.ide.cursor import function_of, op_at
from mlirvec.ir.chunks import Chunk, symbol_name
from mlirvec.ir.operations import Operation
from mlirvec.ir.program import Program
from mlirvec.ir.units import Unit

_MOST_MENTIONS = 16


def units_behind(chunk: Chunk, function: Operation) -> tuple[Unit, ...]:
    """Its own, the skeleton with the globals and resources, and those of all that they call."""
    found = list(dict.fromkeys([chunk.placed(function).unit, chunk.skeleton.unit]))
    known = set(found)
    for unit in found:
        for user in unit.symbol_users:
            name = user[user.row.symbol] if user.row else None
            target = chunk.lookup(user, name) if isinstance(name, str) else None
            if target and (other := chunk.placed(target).unit) not in known:
                known.add(other)
                found.append(other)
    return tuple(found)


def callers_of(program: Program, chunk: Chunk, function: Operation) -> list[Operation]:
    """The first few other functions that call it. A search of the text finds them, so no others are looked at."""
    name = symbol_name(function) or ""
    mention = re.compile(b"@" + re.escape(name.encode(errors="replace")) + rb"\s*\(")
    callers = []
    for match in islice(mention.finditer(program.source.text, *chunk.span), _MOST_MENTIONS):
        op = op_at(program, match.start())[1]
        if op.kind == "func.call" and chunk.lookup(op, name) is function:
            callers.append(function_of(op))
    return [caller for caller in dict.fromkeys(callers) if caller and caller is not function]
