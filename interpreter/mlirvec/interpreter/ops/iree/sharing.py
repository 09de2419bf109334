"""Evaluators of the ops by which the threads of a dispatch write to what they share."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from mlirvec.base.wording import joined
from mlirvec.interpreter.core.memory import MemRef, grid, readable
from mlirvec.interpreter.core.registry import Evaluator, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Frame
from mlirvec.interpreter.launch.forms import accessing, as_it_is, each_alone
from mlirvec.interpreter.launch.meetings import first_rows, pass_barrier
from mlirvec.interpreter.launch.threads import Threads, running_threads
from mlirvec.interpreter.launch.varying import Stacked, Varying, handed_over, rows, within
from mlirvec.interpreter.ops.shared.control import yield_all
from mlirvec.ir.types import I1, INDEX, TensorType
from mlirvec.numerics.faults import CannotRun, DataRace
from mlirvec.numerics.lanes import Lanes, defined, differs, first_lane, index_value, move, select

evaluates("iree_gpu.yield", "iree_linalg_ext.yield")(yield_all)


def _barrier(site: Site) -> None:
    """Code that stands for a whole block has nobody to wait for."""
    if site.machine.threads:
        pass_barrier(site)


def _united(site: Site, threads: Threads, copies: Any, before: Any, name: str) -> Any:
    """Each thread has written to its own copy of the tensor that all had before."""
    if not isinstance(copies, Stacked) or threads.batch.blocks > 1 or not isinstance(before, Lanes | Stacked):
        raise CannotRun(f"{site.op.name} cannot be evaluated on {name}, since it is no tensor that one block shares")
    every, originals = copies.lanes, rows(before, threads)
    original = move(lambda data: data[0], originals)
    if every.shape != originals.shape or (isinstance(before, Stacked) and differs(originals, original).any()):
        raise CannotRun(f"{site.op.name} cannot be evaluated on {name}, since it is no tensor that one block shares")
    is_written = differs(every, original)
    writers = is_written.argmax(axis=0)
    united = move(lambda data: np.take_along_axis(data, writers[None], 0)[0], every)
    if site.machine.settings.check_races and (clashes := is_written & differs(every, united)).any():
        row, *place = first_lane(clashes)
        first, second = threads.number[[writers[tuple(place)], row]]
        race = DataRace(f"data race: threads {first} and {second} write different values to {name}[{joined(place)}]")
        race.names_thread = True
        raise race
    return united


@evaluates("iree_gpu.barrier_region", threads=as_it_is)
def _barrier_region(site: Site, frame: Frame, inputs: list[Any]) -> Sequence[Any]:
    """A tensor that it gives is the input at the same place, with the writes of all threads."""
    _barrier(site)
    results, threads = list(site.run(frame, inputs)), site.machine.threads
    _barrier(site)
    for place, (value, result) in enumerate(zip(site.op.results, results, strict=True)):
        if threads and isinstance(value.type, TensorType) and isinstance(result, Varying):
            is_input = site.op.types["ins"][place : place + 1] == [value.type]
            results[place] = _united(site, threads, result, inputs[place] if is_input else None, value.name)
    return results


@evaluates("iree_gpu.value_barrier", threads=as_it_is)
def _value_barrier(site: Site, values: list[Any]) -> list[Any]:
    for use, value in zip(site.op.uses(), values, strict=True):
        if isinstance(use.type, TensorType) and isinstance(value, Varying):
            raise CannotRun(f"{site.op.name} cannot be evaluated on {use}, a tensor that differs between the threads")
    _barrier(site)
    return values


def _once_for_each_wave(site: Site, ordinary: Evaluator) -> Evaluator:
    def evaluate(*operands: Any) -> Any:
        threads = running_threads(site)
        firsts, waves = np.unique(first_rows(threads, "wave"), return_inverse=True)
        with (leaders := threads.part(firsts)).running():
            results = each_alone(site, ordinary)(*within(operands, leaders))
        return [handed_over(result, leaders, waves, threads) for result in results]

    return evaluate


def _results(site: Site, destination: MemRef | Lanes, memory: MemRef) -> list[Lanes]:
    """In the terminator of an `scf.forall`, an op without a result writes to the loop's shared tensor."""
    if destination is memory:
        return []
    if not site.op.results:
        site.machine.shared_outputs[site.op.operands["destination"][0].value] = memory.read_all()
    return [memory.read_all() for _ in site.op.results]


@evaluates("iree_gpu.coalesced_gather_dma", threads=_once_for_each_wave)
def _gather_dma(site: Site, source: Any, indices: list[Any], destination: Any, lane: Lanes) -> list[Lanes]:
    """What the lanes do between them. Beyond the source it reads zeros."""
    origin, memory = (readable(each, len(each.shape)) for each in (source, destination))
    may_pad = [not each for each in site["in_bounds"] or [True] * len(memory.shape)]
    chosen = [defined(each.read_all() if isinstance(each, MemRef) else each, "an index") for each in indices]
    sizes = list(zip(origin.shape, memory.shape, may_pad, strict=False))
    is_plain = (
        len(origin.shape) == len(memory.shape) == len(may_pad) and origin.buffer.data.dtype == memory.buffer.data.dtype
    )
    fits = [each.shape for each in chosen] == [(size,) for size in memory.shape[: len(chosen)]]
    if not (
        is_plain and fits and all(have == need or (pads and have < need) for have, need, pads in sizes[len(chosen) :])
    ):
        raise CannotRun(
            f"{site.op.name} from the shape {list(origin.shape)} to {list(memory.shape)} cannot be evaluated"
        )
    places, is_inside = grid(memory.shape), np.ones(memory.shape, bool)
    for axis, (have, _, pads) in enumerate(sizes):
        places[axis] = chosen[axis][places[axis]].astype(np.int64) if axis < len(chosen) else places[axis]
        is_inside &= (places[axis] < have) | (not pads)
    memory.write_all(origin.gather(places, memory.shape, is_inside))
    return _results(site, destination, memory)


@evaluates("iree_linalg_ext.map_store", threads=accessing)
def _map_store(site: Site, frame: Frame, source: MemRef | Lanes, destination: MemRef | Lanes) -> list[Lanes]:
    memory, block = readable(destination, len(destination.shape)), site.op.regions[0].blocks[0]
    value, lead, threads = (
        source.read_all() if isinstance(source, MemRef) else source,
        memory.threads,
        site.machine.threads,
    )
    shape = value.shape[len(lead) :]
    passed = [use.type for use in block.terminator.uses()] if block.terminator else []
    is_typed = [each.type for each in block.arguments] == [INDEX] * len(shape) and passed == [INDEX] * len(
        memory.shape
    ) + [I1]
    if not is_typed or value.data.dtype != memory.buffer.data.dtype:
        raise CannotRun(f"{site.op.name} cannot be evaluated as it is written")
    if value.data.size:
        outcomes = [site.run(frame, list(map(index_value, point))) for point in product(*map(range, shape))]
        *places, is_set = (
            move(
                lambda *data: np.stack(data, -1).reshape(value.shape),
                *(rows(each, threads) if threads and lead else each for each in column),
            )
            for column in zip(*outcomes, strict=True)
        )
        active = np.asarray(defined(is_set, "the mask") != 0)
        indices = [defined(select(active, each, Lanes(np.int64(0))), "an index") for each in places]
        memory.scatter(indices, value.shape, value, active)
    return _results(site, destination, memory)
