"""Settles the sizes of a dispatch's launch, from the file and the user, and runs it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.amdgpu.choosing import target_for, wrong_wave_size
from mlirvec.base.wording import joined
from mlirvec.dialects.shared.dispatches import Dispatch, GridFormula, Stated
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.dispatch.arguments import hand_over
from mlirvec.interpreter.dispatch.numbers import Numbers
from mlirvec.interpreter.launch.threads import Triple
from mlirvec.interpreter.ops.gpu.launch import grid_of, launch_kernel
from mlirvec.numerics.faults import CannotRun

_ONE = (1, 1, 1)


def _computed(formula: GridFormula, numbers: Numbers) -> Triple | None:
    sizes = []
    for nest in formula.axes:
        bounds = [[numbers.of(number, formula.inputs) for number in loop] for loop in nest]
        loops = [[number for number in loop if number is not None] for loop in bounds]
        if any(len(loop) < 3 or loop[2] <= 0 for loop in loops):
            return None
        sizes.append(math.prod(max(-((lower - upper) // step), 0) for lower, upper, step in loops))
    return (*sizes, *_ONE)[:3]


def _grid(site: Site, dispatch: Dispatch) -> Stated[Triple] | None:
    machine = site.machine
    if given := machine.settings.grid:
        return Stated(given, "from --grid")
    numbers = Numbers(machine.chunk, dispatch, machine.bindings, machine.push_constants)
    found = (Stated(sizes, each.source) for each in dispatch.grids if (sizes := _computed(each.value, numbers)))
    return next(found, None)


def _block(site: Site, dispatch: Dispatch) -> Stated[Triple] | None:
    if given := site.machine.settings.block:
        return Stated(given, "from --block")
    return Stated(_ONE, "since no thread asks for its id") if dispatch.runs_per == "block" else dispatch.block


def _gpu(site: Site, dispatch: Dispatch) -> str:
    """The part of the note that names the GPU, which is empty for code that no threads run."""
    settings, target = site.machine.settings, site.machine.settings.target
    if dispatch.runs_per != "thread" and dispatch.wave_size is None:
        return ""
    if reason := wrong_wave_size(dispatch, target):
        raise CannotRun(reason)
    source = "from --target" if settings.is_target_chosen else target_for(dispatch, target).source
    return f"; waves of {target.wave_size} on {target.name}, {source}"


def run_dispatch(
    site: Site, dispatch: Dispatch, arguments: Sequence[Any], tell: Callable[[str], object]
) -> Sequence[Any]:
    """`tell` gets one line that says how it is launched, and why."""
    function, name, gpu = dispatch.function, f"@{dispatch.function['sym_name']}", _gpu(site, dispatch)
    passed, site.machine.swizzles = hand_over(site, arguments), dispatch.swizzles
    if dispatch.runs_per == "grid":
        tell(f"{name} runs once, since its own ops cover the whole grid{gpu}")
        return site.machine.run(function, passed)
    grid, block = _grid(site, dispatch), _block(site, dispatch)
    if grid is None or block is None:
        missing = [word for word, size in (("grid", grid), ("block", block)) if size is None]
        flags = " ".join(f"--{word} X,Y,Z" for word in missing)
        raise CannotRun(f"the file does not give the size of the {' or the '.join(missing)} of {name}; add {flags}")
    if function["function_type"].results:
        raise CannotRun(f"{name} returns values, so it cannot be launched as a kernel")
    sizes = (f"({joined(each.value)}), {each.source}" for each in (grid, block))
    tell("{} runs on a grid of {}; blocks of {}{}".format(name, *sizes, gpu))
    with site.machine.guarded(function):
        launch_kernel(site, grid_of(site, (*grid.value, *block.value)), function, site.machine.passed(function, passed))
    return ()
