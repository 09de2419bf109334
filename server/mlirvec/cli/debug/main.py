"""`vector-dap`: its options and its start."""

from typing import TYPE_CHECKING, NoReturn

from mlirvec.cli.lifetime import run
from mlirvec.cli.options import new_parser
from mlirvec.dap.relay import relay

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


def _work(connection: "Connection") -> None:
    # Only the process that holds the run needs NumPy.
    from mlirvec.cli.debug.opening import open_launch
    from mlirvec.dap.session import Session
    from mlirvec.syntax.limits import allow_deepest

    allow_deepest()
    Session(connection, open_launch).serve()


def _serve() -> int:
    parser = new_parser("vector-dap", "A debugger for MLIR, which speaks the Debug Adapter Protocol.")
    parser.add_argument("--stdio", action="store_true", help="talk over standard input and output, as it always does")
    parser.parse_args()
    return relay(_work)


def main() -> NoReturn:
    run(_serve)
