"""`vector-lower`: its options."""

import argparse
from contextlib import suppress
from typing import NoReturn

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.backend.compiler import DEFAULT_TIMEOUT, BackEndFailure, Compiler
from mlirvec.cli.lifetime import run
from mlirvec.cli.options import at_least, new_parser

# Nearly all that a preview makes is in use until it is printed. A kernel of 5,000 lines makes half as many.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_CLASHES = (("compare", "layouts"), ("json", "layouts"), ("json", "brief"), ("draw", "compare"))


def _parse_options() -> argparse.Namespace:
    parser = new_parser("vector-lower", "Compiles MLIR functions for an AMD GPU, and explains the assembly.")
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help="an MLIR file, or - for standard input")
    add("--entry", metavar="NAME", help="the function to lower (default: all)")
    add("--target", choices=list(TARGETS), help=f"the GPU (default: the file's, or {DEFAULT_TARGET.name})")
    add("--wave", action="store_true", help="let a whole wave share each contraction, on the matrix cores")
    add("--vscale", type=at_least(1), default=1, metavar="N", help="the factor of scalable dimensions (default: 1)")
    add("--matrix-layout", choices=["column-major", "row-major"], default="column-major", help="of flat matrices")
    add(
        "--timeout",
        type=at_least(1),
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for LLVM (default: %(default)d)",
    )

    add = parser.add_argument_group("output").add_argument
    add("--emit", choices=["isa", "llvm"], default="isa", help="assembly (default), or the LLVM IR it is made from")
    add("--brief", action="store_true", help="leave out the explanations and the lists of uniform values")
    add("--json", action="store_true", help="print the instructions, resources, advice and values as JSON")
    add("--compare", choices=list(TARGETS), metavar="TARGET", help="show this target beside the first, line by line")
    add("--layouts", action="store_true", help="draw the lane layouts of the matrix instructions that occur or fit")
    add("--draw", metavar="INSTRUCTION", help="without a file: draw one matrix instruction's layouts, or `list` them")
    options = parser.parse_args()
    if (options.file is None) == (options.draw is None):
        parser.error("--draw takes no FILE" if options.file else "the following arguments are required: FILE")
    for first, second in _CLASHES:
        if getattr(options, first) and getattr(options, second):
            parser.error(f"--{first} does not go with --{second}")
    if options.emit == "llvm":
        for name in ("brief", "json", "compare", "layouts", "draw"):
            if getattr(options, name):
                parser.error(f"--emit llvm does not go with --{name}")
    return options


def _lower() -> int:
    options = _parse_options()
    if options.draw is not None:
        from mlirvec.cli.lower.layouts import draw_instruction

        return draw_instruction(options.draw, TARGETS.get(options.target, DEFAULT_TARGET), options.json)
    with Compiler(options.timeout) as compiler:
        # The worker loads LLVM while this process imports the rest and reads the file.
        if options.emit == "isa":
            with suppress(BackEndFailure):
                compiler.start()
        from mlirvec.cli.lower.file import lower_file

        return lower_file(options, compiler)


def main() -> NoReturn:
    run(_lower, _OBJECTS_BETWEEN_COLLECTIONS)
