"""Running all threads at once gives what running each alone does."""

import numpy as np
import pytest

from mlirvec.dialects.device_functions.rows import Call
from mlirvec.dialects.device_functions.table import BUILTINS
from mlirvec.interpreter import loads
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.device_functions.calls import call_builtin
from mlirvec.interpreter.entry import find_entries
from mlirvec.interpreter.launch.running import run_grid
from mlirvec.interpreter.launch.threads import Grid
from mlirvec.interpreter.launch.varying import Stacked, rows
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.lanes import Lanes
from tests.support import builtin_samples, read
from tests.support.divergent_kernels import DivergentKernel
from tests.support.marks import needs_mlir
from tests.support.mlir_tools import call
from tests.support.op_cases import CASES
from tests.support.random_programs import Program
from tests.support.thread_forms import compare_with_single_runs


def test_each_op_with_other_constants_in_each_thread():
    texts = [case.text for case in CASES if not case.target and case.entry == "main"]
    assert sum(compare_with_single_runs(text) > 1 for text in texts) >= 200


def test_random_programs_with_other_constants_in_each_thread():
    assert sum(compare_with_single_runs(Program(seed).text(), f"program{seed}") > 1 for seed in range(20)) >= 15


def _run(text, expected):
    loads(text).call("main", found := np.zeros_like(expected), target="gfx1100")
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_threads_part_and_join_in_structured_control_flow(seed):
    kernel = DivergentKernel(seed)
    _run(kernel.text, kernel.expected())


@needs_mlir
@pytest.mark.parametrize("seed", range(30))
def test_threads_part_and_join_at_the_same_places_among_branches(seed):
    kernel = DivergentKernel(seed)
    _run(call(["mlir-opt-22", "--convert-scf-to-cf"], kernel.text), kernel.expected())


def test_built_ins_that_work_lane_by_lane():
    site, count = find_entries(read("func.func @main() { return }"), None)[0].start(RunSettings(), print), 5
    calls = [Call(row, each) for row in BUILTINS if row.reach == "per lane" for each in row.overloads]
    calls = [each for each in builtin_samples.sampled(calls) if not any(t.space for t in each.overload.parameters)]

    def compare(threads, buffers):
        for each in calls:
            inputs, (parameters, results) = builtin_samples.operands(each, count), each.overload
            arguments = [
                Stacked(
                    threads, Lanes(data.view(dtype_of(type_.element)).reshape((count, -1)[: 1 + (type_.lanes > 1)]))
                )
                for data, type_ in zip(inputs, parameters, strict=True)
            ]
            together = call_builtin(site, each, arguments, [type_.type for type_ in results])
            for value, alone in zip(together, builtin_samples.evaluate(each, inputs), strict=True):
                lanes = rows(value, threads)
                found = np.ma.array(lanes.data.view(alone.dtype), mask=lanes.poison_mask()).reshape(alone.shape)
                assert str(found.tolist()) == str(alone.tolist()), each

    with np.errstate(all="ignore"):
        run_grid(site, Grid((1, 1, 1), (count, 1, 1), (1, 1, 1), 64), site.op, compare)
    assert len(calls) > 1000
