"""A stopped run as the user sees it: waves, their stacks, their values, and where those came from."""

import math
import re
from dataclasses import dataclass

import numpy as np

from mlirvec.amdgpu.targets import MOST_THREADS
from mlirvec.analysis.provenance import MOST_LANES, trace_lanes
from mlirvec.base.wording import joined
from mlirvec.debugger.expressions import Context, Expression
from mlirvec.debugger.places import function_around, in_scope, offset_of
from mlirvec.debugger.rows import Rows, value_rows, wave_rows
from mlirvec.debugger.run import Level, Run
from mlirvec.debugger.terms import BadExpression
from mlirvec.debugger.wishes import Replay, Search, Stop
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.launch.threads import Threads
from mlirvec.interpreter.launch.varying import Varying
from mlirvec.ir.operations import Operation, Value, symbol_name
from mlirvec.ir.schema.traits import Trait

_PICK = re.compile(r"(?:\s*(?:thread|block)\s+\(?\d{1,9}(?:\s*,\s*\d{1,9}){0,2}\)?)+\s*")


@dataclass(frozen=True, slots=True)
class Wave:
    serial: int
    """Of its first thread."""
    name: str


@dataclass(frozen=True, slots=True)
class View:
    """One level of the stack, as one thread sees it."""

    run: Run
    depth: int
    serial: int | None

    @property
    def level(self) -> Level:
        return self.run.levels[self.depth]

    def _context(self, serial: int | None) -> Context | None:
        threads = self.level.threads
        if threads and not (rows := np.flatnonzero(threads.serials == serial)).size:
            return None
        return self.run.context(self.level.frame, threads and threads.one(int(rows[0])), self.depth)

    @property
    def context(self) -> Context:
        context = self._context(self.serial)
        assert context
        return context

    @property
    def name(self) -> str:
        """What holds the level's op: a function, or a region with its trip."""
        function, outer = function_around(self.level.op), self.run.levels[self.depth - 1] if self.depth else None
        name = f"@{function and symbol_name(function)}"
        if not outer or not outer.op.regions:
            return name
        return f"{outer.op.name}{f', trip {outer.trip}' * bool(outer.trip)} in {name}"

    @property
    def scope(self) -> dict[str, Value]:
        made = self.level.op.results if self.run.has_run and self.depth == len(self.run.levels) - 1 else []
        return in_scope(self.level.op) | {value.name: value for value in made if value.name}

    def groups(self) -> dict[str, Rows]:
        values, context, threads = list(self.scope.values()), self.context, self.level.threads
        if not threads or not context.threads or self.serial is None:
            return {"Values": value_rows(values, context)}
        everyone, size = threads.batch.everyone, threads.grid.wave_size
        wave = [
            (f"thread ({joined(axis[row] for axis in everyone.id)})", self._context(int(everyone.serials[row])))
            for row in np.flatnonzero(everyone.serials // size == self.serial // size)
        ]
        differing = [value for value in values if isinstance(self.level.frame.get(value), Varying)]
        return {
            f"Values of {context.threads.name()}": value_rows(values, context),
            "Across the wave": wave_rows(differing, context, wave),
        }

    def origin_of(self, text: str) -> Search:
        """The search for the op that produced a value, a lane or an element of memory."""
        run, context, expression = self.run, self.context, Expression(text, self.scope)
        with context.running():
            term = expression.evaluate(context)
            cells, named = term.cells(), expression.subscripted(context)
        here = Replay(run.time, Stop("goto", f"no op has produced {expression.text}: it is as the run was given it"))
        if cells:
            return Search(run.time, here, cells=cells, text=f"this op writes {expression.text}")
        if not named:
            raise BadExpression("name a value, a lane or an element, as in: origin %v[3]")
        value, lane = _before_moves(run, *named)
        name, depth = value.name + f"[{joined(lane)}]" * bool(lane), run.call_depth(self.depth)
        name += f", which becomes {expression.text}" * (value is not named[0])
        if value.op:
            op = (offset_of(run.entry, value.op), depth)
            return Search(run.time + run.has_run, here, op=op, text=f"this op gives {name}")
        assert value.block
        if value.block is run.entry.function.regions[0].blocks[0] and not depth:
            raise BadExpression(f"{name} is an argument of the run")
        op = (offset_of(run.entry, value.block.ops[0]), depth)
        if value.block.ops[0] is run.levels[-1].op and depth == run.call_depth(-1):
            return Search(1, Replay(run.time - 1, Stop("goto", f"{name} is passed on after this op")))
        return Search(run.time, here, op=op, shift=-1, text=f"{name} is passed on after this op")


def _before_moves(run: Run, value: Value, lane: list[int]) -> tuple[Value, list[int]]:
    """Follows a lane back through the ops that only move it."""
    op: Operation | None
    while (op := value.op) and op.has_trait(Trait.MOVES_LANES):
        site = Site(op, run.machine)
        shape = site.shape(value.type)
        if len(lane) != len(shape) or math.prod(shape) > MOST_LANES or not (traced := trace_lanes(site)):
            break
        numbers = traced[1][op.results.index(value)]
        if numbers.poison_mask()[tuple(lane)]:
            break
        number = int(np.asarray(numbers.data)[tuple(lane)])
        for use in traced[0]:
            if number < (size := math.prod(shape := site.shape(use.type))):
                assert use.value
                value, lane = use.value, [int(each) for each in np.unravel_index(number, shape)]
                break
            number -= size
    return value, lane


def waves_of(threads: Threads) -> list[Wave]:
    """All of the batch, of which the given threads are the active ones."""
    everyone = threads.batch.everyone
    sizes = np.bincount(everyone.wave_index)
    active = np.bincount(threads.wave_index, minlength=len(sizes))
    return [
        Wave(int(everyone.serials[row]), f"{everyone.name(int(row), 'wave')}: {active[number]} of {size} active")
        for number, (row, size) in enumerate(zip(np.flatnonzero(everyone.lane == 0), sizes, strict=True))
    ]


def stack_of(run: Run, wave: int | None) -> list[View]:
    """The innermost first. A wave, or a picked thread, that sits a region out waits at the op that holds it."""
    views, focus = [], run.wishes.focus
    for depth, level in enumerate(run.levels):
        serial = None
        if threads := level.threads:
            size, first = threads.grid.wave_size, wave if wave is not None else focus or 0
            is_shown = focus is not None and focus // size == first // size
            serials = threads.serials[run.followed(threads) if is_shown else threads.serials // size == first // size]
            if not serials.size:
                break
            serial = focus if is_shown and focus in serials else int(serials[0])
        views.append(View(run, depth, serial))
    return views[::-1]


def is_pick(text: str) -> bool:
    return bool(_PICK.fullmatch(text))


def pick(run: Run, text: str) -> str:
    """Shows the thread that a text like `block 1,0 thread 5` names, and gives its name."""
    if not (threads := run.machine.threads):
        raise BadExpression("there are no threads outside a launch")
    grid, batch = threads.grid, threads.batch
    chosen = dict(zip(("block", "thread"), divmod(run.wishes.focus or 0, MOST_THREADS), strict=True))
    for word, written in re.findall(r"(thread|block)([^tb]+)", text):
        sizes, place = grid.blocks if word == "block" else grid.threads, list(map(int, re.findall(r"\d+", written)))
        bounds = sizes if len(place) > 1 else (math.prod(sizes),)
        if any(index >= size for index, size in zip(place, bounds, strict=False)):
            raise BadExpression(f"there is no {word} {joined(place)}; the sizes are ({joined(sizes)})")
        chosen[word] = sum(index * math.prod(sizes[:axis]) for axis, index in enumerate(place))
    if not 0 <= (block := chosen["block"] - batch.first_block) < batch.blocks:
        raise BadExpression(
            f"blocks {batch.first_block} to {batch.first_block + batch.blocks - 1} are running; "
            f"a breakpoint with the condition block == {chosen['block']} reaches that one"
        )
    run.wishes.focus, run.wishes.is_picked = chosen["block"] * MOST_THREADS + chosen["thread"], True
    name = batch.everyone.name(block * grid.block_size + chosen["thread"])
    return name + ", which is inactive here" * (run.wishes.focus not in threads.serials)
