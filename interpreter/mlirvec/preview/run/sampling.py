"""Launches a kernel on sample inputs, within a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlirvec.backend.compiler import Cancelled
from mlirvec.dialects.shared.kernels import known_size
from mlirvec.interpreter.core.allocation import allocate
from mlirvec.interpreter.core.binding import step_of
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame, Listener
from mlirvec.interpreter.dispatch.arguments import read_all
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.arrays import from_array
from mlirvec.interpreter.io.bindings import BindingType, memory_type
from mlirvec.interpreter.io.pointers import takes_memory
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.types import I8, INDEX, IntegerType, MemRefType, Type
from mlirvec.lowering.core.signatures import is_constant
from mlirvec.lowering.module import Options
from mlirvec.numerics.faults import CannotRun, Fault, Interrupted, LimitReached
from mlirvec.preview.run.origins import Origins
from mlirvec.preview.run.payload import WithoutPayload, payload_of
from mlirvec.preview.run.recording import BlockEnded, Recorder, Recording

SAMPLE_SIZE = 256
"""Stands for each dynamic size and each integer argument."""
_MOST_STEPS = 100_000
# A quick run should cost a fraction of the compilation, which grows with the ops too.
_QUICK_STEPS, _QUICK_STEPS_FOR_AN_OP = 2000, 40
_MOST_BYTES = 256 << 20
_ELEMENTS_BEHIND_A_POINTER = 1 << 24
_ONE_BLOCK = (1, 1, 1)


@dataclass(frozen=True, slots=True)
class Run:
    recording: Recording
    origins: Origins
    stop: str | None
    """Why the block did not get to its end."""
    stopped_at: Operation | None = None


def _sample(site: Site, _: object, type_: Type) -> Any:
    """Buffers hold zeros."""
    if takes_memory(type_):
        type_ = MemRefType((), I8, ranked=False)
    if not isinstance(type_, MemRefType):
        is_size = type_ == INDEX or (isinstance(type_, IntegerType) and type_.width > 8)
        return from_array(site, SAMPLE_SIZE if is_size else 1, type_)
    shape = tuple(SAMPLE_SIZE if size is None else size for size in type_.shape)
    if not type_.ranked:
        shape = (_ELEMENTS_BEHIND_A_POINTER,)
    if isinstance(type_, BindingType):
        type_ = memory_type(type_, shape)
    memory = allocate(site, "argument", type_ if type_.ranked else MemRefType(shape, type_.element), shape)
    memory.buffer.allocation.marks[:] = 0xFF
    return memory


def _outer_values(launch: Operation) -> list[Value]:
    inside = {value for op in launch.walk() for value in op.defined_values()}
    used = (use.value for op in launch.walk() for use in op.uses() if use.value and use.value not in inside)
    return list(dict.fromkeys(used))


def _run_launch(site: Site) -> None:
    frame: Frame = dict.fromkeys(use.value for use in site.op.operands["dependencies"])
    if not all(use.value and is_constant(use.value) for axis in "xyz" for use in site.op.operands[f"block_{axis}"]):
        raise CannotRun("the size of a block is not known")
    for value in _outer_values(site.op):
        if value.op and is_constant(value):
            step_of(Site(value.op, site.machine))(frame)
        elif value not in frame:
            frame[value] = _sample(site, None, value.type)
    with site.machine.guarded(site.op):
        step_of(site)(frame)


def _attempt(
    entry: Entry, settings: RunSettings, listeners: Sequence[Listener], is_cancelled: Callable[[], bool]
) -> None:
    def heed(steps: int, op: Operation) -> None:
        if is_cancelled():
            raise Cancelled

    site = entry.start(settings, str, listeners, heed)
    if entry.function.kind == "gpu.launch":
        _run_launch(site)
    else:
        run(site, read_all(site, entry.parameters, _sample))
    raise CannotRun("it has no blocks")


@np.errstate(all="ignore")
def sample_run(
    entry: Entry, options: Options, block: Sequence[int], is_thorough: bool, is_cancelled: Callable[[], bool]
) -> Run:
    """Runs the first block of the file's grid, or else of a grid of one."""
    kernel, recorder, dispatch = entry.function, Recorder(entry.function), entry.dispatch
    parameters = kernel.regions[0].blocks[0].arguments
    if kernel.kind == "gpu.launch":
        parameters = [value for value in _outer_values(kernel) if not is_constant(value)]
    payload = payload_of(entry.chunk, kernel)
    origins = Origins(kernel, payload, parameters, bool(dispatch and dispatch.constants))
    if dispatch and dispatch.runs_per == "grid":
        return Run(recorder.recording, origins, "its work is not dealt to threads yet")
    assert options.target
    quick = min(_QUICK_STEPS + _QUICK_STEPS_FOR_AN_OP * sum(1 for _ in kernel.walk()), _MOST_STEPS)
    settings = RunSettings(
        options.vscale, options.row_major_matrices, max_steps=_MOST_STEPS if is_thorough else quick,
        max_memory=_MOST_BYTES, target=options.target, is_target_chosen=True, block=tuple(block), check_races=False,
    )  # fmt: skip
    stop, where = None, None
    has_grid = dispatch.grids if dispatch else known_size(kernel, "grid")
    for grid in (None, _ONE_BLOCK) if has_grid else (_ONE_BLOCK,):
        try:
            _attempt(entry, replace(settings, grid=grid), [WithoutPayload(payload), recorder], is_cancelled)
        except BlockEnded:
            return Run(recorder.recording, origins, None)
        except Interrupted:
            raise KeyboardInterrupt from None
        except LimitReached:
            hint = "" if is_thorough else ", which is larger in vector-lower"
            return Run(recorder.recording, origins, f"it would pass its budget{hint}")
        except Fault as fault:
            stop, where = fault.message, fault.op
        except ValueError as error:
            stop = str(error)
        if recorder.recording.threads:
            break
    return Run(recorder.recording, origins, stop, where)
