"""`vector-lsp`: the language server."""

import gc
import os
import sys

from mlirvec.cli.common import new_parser, version
from mlirvec.syntax.limits import allow_deepest


def main() -> int:
    parser = new_parser("vector-lsp", "A language server for MLIR's vector dialect and the dialects around it.")
    parser.add_argument("--stdio", action="store_true", help="talk over standard input and output, as it always does")
    parser.add_argument("stream", nargs="?", choices=["-"], help="the same as --stdio")
    parser.add_argument("--clientProcessId", metavar="PID", help="ignored; some clients pass it")
    parser.parse_args()
    from mlirvec.lsp.server import serve  # Slow to import, so --help comes first.

    # What has been imported lives for ever, so the collector need not look at it again.
    gc.freeze()
    allow_deepest()
    status = serve(version())
    sys.stderr.flush()
    # A thread may be in the middle of a long check, and Python would wait for it.
    os._exit(status)
