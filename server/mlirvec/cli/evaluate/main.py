"""`vector-eval`: its start. Each mode is imported only once it is chosen, since imports are most of a short run."""

import argparse
import sys
from functools import partial
from typing import NoReturn

from mlirvec.cli.evaluate.options import parse_options
from mlirvec.cli.lifetime import run


def _run_natively(options: argparse.Namespace) -> int:
    from mlirvec.backend.runner import Runner

    # The worker loads LLVM while this process imports the rest and reads the file.
    with Runner() as runner:
        from mlirvec.cli.evaluate.running import run_file
        from mlirvec.native.engine import run_native

        # A long run shows its lines as they come, into a pipe too.
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        return run_file(options, partial(run_native, runner))


def _evaluate() -> int:
    options = parse_options()
    if options.bisect:
        from mlirvec.cli.evaluate.bisecting import bisect_log

        return bisect_log(options)
    if options.all:
        from mlirvec.cli.evaluate.comparing_all import compare_all

        return compare_all(options)
    if options.compare:
        from mlirvec.cli.evaluate.comparing import compare_files

        return compare_files(options)
    if options.provenance:
        from mlirvec.cli.evaluate.provenance import show_provenance

        return show_provenance(options)
    if options.engine == "native":
        return _run_natively(options)
    from mlirvec.cli.evaluate.running import run_file

    return run_file(options)


def main() -> NoReturn:
    run(_evaluate)
