"""What a function's behaviour rests on, so that what was worked out for it can outlive edits elsewhere."""

import math
import re
from collections import deque
from itertools import chain, islice

from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.ide.cursor import function_of, op_at
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk, PlacedUnit
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Unit

_MOST_MENTIONS = 16
# In bytes, so that the search costs the same in a file of any size.
_REACH = 200_000


def placed_behind(chunk: Chunk, function: Operation, depth: float = math.inf) -> list[PlacedUnit]:
    """Gives the function's unit, the skeleton with its globals, and the units of all that they call or launch.

    It leaves out what only a chain of more than `depth` calls reaches.
    """
    # With each unit, how many more calls may follow.
    pending = deque((placed, depth) for placed in (chunk.placed(function), chunk.skeleton))
    found: dict[Unit, tuple[PlacedUnit, float]] = {}
    while pending:
        placed, left = pending.popleft()
        if placed.unit in found and found[placed.unit][1] >= left:
            continue
        found[placed.unit] = placed, left
        for user in placed.unit.symbol_users if left else ():
            name = user[user.row.symbol] if user.row else None
            target = chunk.lookup(user, name) if isinstance(name, str) else None
            if target and user.row and user.row.member:
                target = chunk.member(target, user[user.row.member])
            if target:
                # A function that is a value may be handed back, and be called from anywhere.
                pending.append((chunk.placed(target), left - 1 if is_direct_call(user) else depth))
    return [placed for placed, _ in found.values()]


def callers_of(program: Program, chunk: Chunk, function: Operation, or_launches: bool = False) -> list[Operation]:
    """Gives the first few other functions that call this one, or that launch it if that is asked for.

    A search of the text finds them, so no others are read.
    """
    name, (start, end) = symbol_name(function) or "", chunk.locate(function, function.span)
    mention = re.compile(
        b"@" + re.escape(name.encode(errors="replace")) + (rb"(?![\w$.])" if or_launches else rb"\s*\(")
    )
    stretches = (max(chunk.span[0], start - _REACH), start), (end, min(chunk.span[1], end + _REACH))
    callers = []
    for match in islice(chain(*(mention.finditer(program.source.text, *each) for each in stretches)), _MOST_MENTIONS):
        op = op_at(program, match.start())[1]
        if op.properties.get("callee") == name and chunk.lookup(op, name) is function:
            callers.append(function_of(op))
        elif or_launches and op.kind == "gpu.launch_func" and not op.broken:
            module = chunk.lookup(op, op["kernel"][0])
            if module and chunk.member(module, op["kernel"][1]) is function:
                callers.append(function_of(op))
    return [caller for caller in dict.fromkeys(callers) if caller]
