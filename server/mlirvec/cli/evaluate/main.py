"""`vector-eval`: its start. Each part is imported only once it is needed, since imports are most of a short run."""

import sys
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from mlirvec.cli.lifetime import collect_seldom, leave

if TYPE_CHECKING:
    from mlirvec.backend.native_client import Worker


def _evaluate(worker: "Worker | None") -> int:
    from mlirvec.cli.evaluate.options import parse_options
    from mlirvec.cli.lean_numpy import import_lean_numpy

    options = parse_options()
    import_lean_numpy()
    if options.compare:
        from mlirvec.cli.evaluate.comparing import compare_files

        return compare_files(options)
    if options.provenance:
        from mlirvec.cli.evaluate.provenance import show_provenance

        return show_provenance(options)
    from mlirvec.cli.evaluate.running import run_file

    if options.engine == "numpy":
        return run_file(options)
    from mlirvec.native.engine import run_native

    assert worker
    # A long run shows its lines as they come, into a pipe too.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return run_file(options, partial(run_native, worker))


def main() -> NoReturn:
    collect_seldom()
    worker = None
    # LLVM loads on another core in the meantime. The worker ends with this process, used or not.
    if {"native", "--engine=native"} & set(sys.argv):
        from mlirvec.backend.native_client import Worker

        worker = Worker()
    from mlirvec.cli.common import run

    leave(run(partial(_evaluate, worker)))
