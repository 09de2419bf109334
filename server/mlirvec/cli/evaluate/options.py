"""`vector-eval`: its options."""

import argparse
import sys

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.cli.evaluate.trace_filters import add_trace_filters, has_trace_filter
from mlirvec.cli.options import at_least, new_parser

_CLASHES = {
    "compare": "trace save quiet",
    "provenance": "trace json save quiet compare",
    "bisect": "trace save quiet compare provenance link",
    "json": "quiet",
    "all": "entry arg link",
    "exact": "reassociate",
}


def _with_attached_values(words: list[str]) -> list[str]:
    """Joins each `--arg` to its value, since argparse takes the `-inf` of `--arg -inf` for an option."""
    remaining = iter(words)
    return [f"--arg={value}" if word == "--arg" and (value := next(remaining, None)) else word for word in remaining]


def _sizes(text: str) -> tuple[int, ...]:
    if len(sizes := text.split(",")) > 3:
        raise argparse.ArgumentTypeError(f"it takes one to three sizes, not {len(sizes)}")
    return (*map(at_least(1), sizes), 1, 1)[:3]


def _tolerance(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be a finite number, 0 or more")
    return float(text)


def parse_options() -> argparse.Namespace:
    parser = new_parser("vector-eval", "Runs an MLIR function, and prints what mlir-runner would.")
    add = parser.add_argument
    add("file", metavar="FILE", help="an MLIR file, or - for standard input")
    add("--entry", metavar="NAME", help="the function to run (default: @main, or the only kernel or function)")
    add(
        "--arg", action="append", default=[], metavar="VALUE",
        help="the next argument: 3, [[1,2],[3,4]], a value as it was printed, 2x2xf32=1,2,3,4, dense<...>, @file.npy,"
        " @file.npz:NAME, @file.bin, iota[:SHAPE] or random:SEED[:SHAPE], with a SHAPE like 2x3",
    )  # fmt: skip
    add("--link", action="append", default=[], metavar="FILE", help="a file with the bodies of declared functions")
    add("--vscale", type=at_least(1), metavar="N", help="the factor of scalable dimensions (default: 1)")
    add("--engine", choices=["numpy", "native"], default="numpy", help="native is compiled: fast, but unchecked")
    add("--target", choices=list(TARGETS), help=f"for launches (default: the file's, or {DEFAULT_TARGET.name})")
    add(
        "--grid", type=_sizes, metavar="X,Y,Z", help="launch the function on so many blocks (default: as the file says)"
    )
    add("--block", type=_sizes, metavar="X,Y,Z", help="with so many threads in each (default: as the file says)")
    add("--no-race-check", action="store_true", help="do not look for data races in launches and parallel loops")
    add("--matrix-layout", choices=["column-major", "row-major"], default="column-major", help="of flat matrices")

    add = parser.add_argument_group("output").add_argument
    add("--trace", action="store_true", help="show each op's value beside its line, on standard error")
    add("--hex", action="store_true", help="show values as their bits")
    add("--json", action="store_true", help="print one JSON object with the output, results and error")
    add("--save", metavar="FILE.npz", help="write the results and the memref arguments as NumPy arrays")
    add("--quiet", action="store_true", help="do not print those; what the program itself prints stays")
    add("--provenance", action="store_true", help="do not run; say where each lane of each data-moving op comes from")

    add = parser.add_argument_group("comparing").add_argument
    add("--compare", metavar="FILE", help="run this file too, on the same inputs; `--arg _` has an input generated")
    add("--all", action="store_true", help="compare each function with its namesake")
    add("--bisect", action="store_true", help="FILE is a log of --mlir-print-ir-after-all: name the pass that broke it")
    add("--reassociate", action="store_true", help="let the arithmetic on floats be reordered and fused")
    add("--exact", action="store_true", help="do not allow for rounding, as --bisect does by default")
    add("--atol", type=_tolerance, default=0.0, metavar="X", help="how far apart floats may be (default: 0)")
    add("--rtol", type=_tolerance, default=0.0, metavar="X", help="and by what share of the first (default: 0)")
    add("--no-alias", action="store_true", help="never let memref arguments share a buffer")
    add("--contiguous", action="store_true", help="never give a memref argument gaps or an offset")
    add("--ulp", type=at_least(0), default=0, metavar="N", help="how many floats apart results may be (default: 0)")
    add("--trials", type=at_least(1), metavar="N", help="how many inputs to try (default: 100, or fewer long runs)")
    add("--seed", type=at_least(0), default=0, metavar="N", help="for the random inputs (default: 0)")

    add = parser.add_argument_group("limits").add_argument
    add("--max-steps", type=at_least(0), metavar="N", help="ops to run, 0 for no limit (default: 50000000)")
    add("--max-depth", type=at_least(1), metavar="N", help="nested calls (default: 1000)")
    add("--max-memory", type=at_least(1), metavar="MIB", help="for all buffers, and for one value (default: 4096)")
    add_trace_filters(parser)
    options = parser.parse_args(_with_attached_values(sys.argv[1:]))
    options.trace |= has_trace_filter(options)
    for mode, others in _CLASHES.items():
        if getattr(options, mode) and (clashing := [name for name in others.split() if getattr(options, name)]):
            parser.error(f"--{mode} does not go with --{clashing[0]}")
    if options.all and not options.compare:
        parser.error("--all needs --compare")
    if options.file == options.compare == "-":
        parser.error("only one of the two files can be standard input")
    checked = ("trace", "compare", "bisect", "provenance", "max_steps", "max_depth")
    if options.engine == "native" and (clashing := [name for name in checked if getattr(options, name)]):
        parser.error(f"--engine native does not go with --{clashing[0].replace('_', '-')}")
    return options
