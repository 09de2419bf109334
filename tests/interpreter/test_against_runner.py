"""The interpreter, and the outputs that other tests expect, against `mlir-runner` 22."""

import re
import warnings

import pytest

from tests.support.cases import PROGRAMS
from tests.support.differential import compare
from tests.support.marks import needs_mlir
from tests.support.mlir_tools import call, run_with_mlir
from tests.support.random_programs import Program

pytestmark = needs_mlir


def without_addresses(text):
    return re.sub("base@ = 0x[0-9a-f]+", "base@ = 0x", text)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_the_runner_prints_the_recorded_output(path):
    assert without_addresses(run_with_mlir(path.read_text())) == path.with_suffix(".out").read_text()


def test_random_programs_print_what_the_runner_prints():
    outcome = compare(range(20))
    for seed, reason in outcome.oracle_crashes.items():
        warnings.warn(f"seed {seed} was not compared, since MLIR crashed ({reason})", stacklevel=1)
    assert outcome.differing == {}
    assert outcome.has_compared_enough, outcome.oracle_crashes


def test_a_crash_of_the_oracle_is_counted_apart_from_its_errors():
    def failing(text):
        for seed, script in ((0, "kill -ABRT $$"), (1, "exit 1")):
            if Program(seed).text() in text:
                call(["sh", "-c", script])
        return run_with_mlir(text)

    outcome = compare(range(3), failing)
    assert (list(outcome.oracle_crashes), list(outcome.differing), outcome.agreeing) == ([0], [1], [2])
    assert not outcome.has_compared_enough
