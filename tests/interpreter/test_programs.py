"""Whole programs, against what `mlir-runner` printed for them."""

import re

import pytest

from tests.support import command
from tests.support.cases import PROGRAMS


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_prints_what_the_runner_printed(path):
    done = command("vector-eval", path)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.sub("base@ = 0x[0-9a-f]+", "base@ = 0x", done.stdout) == path.with_suffix(".out").read_text()
