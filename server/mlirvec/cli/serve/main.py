"""`vector-lsp`: its options."""

from typing import NoReturn

from mlirvec.cli.lifetime import leave
from mlirvec.cli.options import new_parser, version
from mlirvec.syntax.limits import allow_deepest


def main() -> NoReturn:
    parser = new_parser("vector-lsp", "A language server for MLIR's vector dialect and the dialects around it.")
    parser.add_argument("--stdio", action="store_true", help="talk over standard input and output, as it always does")
    parser.add_argument("stream", nargs="?", choices=["-"], help="the same as --stdio")
    parser.add_argument("--clientProcessId", metavar="PID", help="ignored; some clients pass it")
    parser.parse_args()
    from mlirvec.lsp.server import serve  # Slow to import, so --help comes first.

    allow_deepest()
    # A thread may be in the middle of a long check, and Python would wait for it.
    leave(serve(version()))
