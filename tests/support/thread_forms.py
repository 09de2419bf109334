"""Runs a program once for each of several sets of constants, and once in a launch where each thread has one set."""

import re

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.entry import find_entries, run
from mlirvec.interpreter.io.printing import show
from mlirvec.interpreter.launch.running import run_grid
from mlirvec.interpreter.launch.threads import Grid
from mlirvec.interpreter.launch.varying import merged, within
from mlirvec.ir.schema.traits import Trait
from mlirvec.numerics.faults import Fault
from mlirvec.numerics.formats import format_of
from mlirvec.numerics.integers import IntegerFormat
from mlirvec.numerics.lanes import Lanes, move
from tests.support import read

_SETTINGS = RunSettings(vscale=2, max_steps=20_000, as_hex=True)
_VARIANTS = 6


def _varied(op, value, variant):
    """Variant 0 is the program as it is. The others turn the lanes round, and move some of the numbers by one."""
    chance, stored = np.random.default_rng([variant, op.span[0]]), format_of(op.results[0].type)
    if not variant:
        return value
    if value.shape:
        value = move(lambda data: np.roll(data, variant), value)
    step = int(chance.choice([-1, 1, 1, 0, 0, 0, 0]))
    if isinstance(stored, IntegerFormat):
        return Lanes(stored.wrap(np.asarray(value.data).astype(object) + step))
    return Lanes(stored.round(np.asarray(value.data).astype(np.float64) + step))


class _Constants(Listener):
    def __init__(self, variants):
        self.variants = variants

    def wrap_step(self, op, step):
        if not op.has_trait(Trait.CONSTANT):
            return step

        def varied(frame):
            step(frame)
            result, threads = op.results[0], self.machine.threads
            if not threads:
                frame[result] = _varied(op, frame[result], self.variants[0])
                return
            numbers = enumerate(threads.numbers)
            parts = [(threads.one(row), _varied(op, frame[result], self.variants[number])) for row, number in numbers]
            frame[result] = merged(threads, parts)

        return varied


def _without_addresses(text):
    return re.sub("base@ = 0x[0-9a-f]+", "", text)


def _shown(entry, results):
    """A function's memory is gone once it returns."""
    pairs = zip(results, entry.signature.results, strict=True)
    return "".join(show(value, type_, as_hex=True) for value, type_ in pairs if not isinstance(value, MemRef))


def _alone(entry, variant):
    output = []
    try:
        results = run(entry.start(_SETTINGS, output.append, [_Constants([variant])]), [])
    except Fault:
        return None
    return _without_addresses("".join(output)), _shown(entry, results)


def _together(entry, variants):
    output, shown = [], []
    site = entry.start(RunSettings(vscale=2, as_hex=True), output.append, [_Constants(variants)])

    def body(threads, buffers):
        results = site.machine.call(entry.function, [])
        shown.extend(_shown(entry, within(results, threads.one(row))) for row in range(len(threads)))

    with np.errstate(all="ignore"):
        run_grid(site, Grid((1, 1, 1), (len(variants), 1, 1), (1, 1, 1), 64), entry.function, body)
    return _without_addresses("".join(output)), shown


def compare_with_single_runs(text, name=None):
    """Asserts that each thread gets what its own run does. Gives how many threads there were."""
    if re.search(r"gpu\.|memref\.global(?! (\S+ )?constant)|rtclock|nanoTime|pointer_as_index|ptrtoint", text):
        return 0
    if "memref.realloc" not in text:
        # Memory on the heap would be each thread's own buffer, which leaves the forms of accesses untried.
        text = re.sub(r"memref\.dealloc .*", "", text.replace("memref.alloc(", "memref.alloca("))
    entry = find_entries(read(text), name)[0]
    if entry.parameters or entry.errors():
        return 0
    with np.errstate(all="ignore"):
        runs = {variant: outcome for variant in range(_VARIANTS) if (outcome := _alone(entry, variant))}
    if runs:
        output, shown = _together(entry, list(runs))
        assert shown == [results for _, results in runs.values()]
        assert output == "".join(printed for printed, _ in runs.values())
    return len(runs)
