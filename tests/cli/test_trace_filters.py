"""The options that narrow `--trace`."""

from tests.support import EXAMPLES, command


def traced(name, *options):
    lines = command("vector-eval", EXAMPLES / name, *options).stderr.splitlines()
    return [line.rpartition(" | ")[2] for line in lines]


def test_values_lines_and_trips():
    run = "running_max.mlir", "--entry", "largest", "--arg", "10"
    assert traced(*run, "--trace-value", "%v", "--trace-trip", "2-3") == [
        "%v = [-5, -6, -7, -8]",
        "%v = [-9, -10, 0, 0]",
    ]
    assert traced(*run, "--trace-line", "5,14") == ["%c4 = 4", "%result = 0"]
    assert "%w, which is not defined" in traced(*run, "--trace-value", "w")[0]
    assert "rising ranges" in traced(*run, "--trace-trip", "3-2")[-1]


def test_threads_and_blocks():
    options = "--no-race-check", "--trace-value", "row", "--trace-thread", "18", "--trace-block", "2"
    assert traced("kernels/racy_matmul.mlir", *options) == ["%row = 17 in thread (2, 1, 0) of block (0, 1, 0)"]
