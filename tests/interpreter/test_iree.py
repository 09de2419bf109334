"""What IREE itself prints, from programs that it compiles during the test."""

import subprocess

import pytest

from tests.support.dispatch_cases import DISPATCHES
from tests.support.iree import STAGES, compile_to_dumps
from tests.support.iree_workloads import WORKLOADS
from tests.support.marks import needs_iree

pytestmark = needs_iree


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("bf16_matmul", "gfx950"),
        ("batch_matmul", "gfx1201"),
        ("dynamic_scaling", "gfx90a"),
        ("three_matmuls", "gfx1100"),
        ("max_pool", "cpu"),
    ],
)
def test_each_stage_gives_numpy_s_answer(name, target):
    dumps = compile_to_dumps(WORKLOADS[name].source, target)
    for stage in STAGES:
        WORKLOADS[name].check(dumps, stage, target)


@pytest.mark.parametrize("case", DISPATCHES.values(), ids=str)
def test_iree_accepts_our_own_dispatches_and_we_run_its_reprint(case):
    done = subprocess.run(["iree-opt", case.path], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    case.run(done.stdout)
