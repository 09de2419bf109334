"""What all commands do alike: options, reading a file, and the exit status."""

import argparse
import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from mlirvec.syntax.limits import LARGEST_FILE, allow_deepest
from mlirvec.syntax.source import NotText, Source, decode

FINE, INPUT_ERROR, WRONG_CALL, INTERRUPTED = 0, 1, 2, 130

_READ_AT_ONCE = 1 << 20
_USUAL_WIDTH = 80


class Refusal(Exception):
    """The command cannot start on a file. The message is one line."""

    def __init__(self, name: str, message: str, status: int = WRONG_CALL) -> None:
        super().__init__(f"{name}: error: {message}")
        self.status = status


def version() -> str:
    from importlib import metadata  # Slow to import, and seldom needed.

    return metadata.version("vector-lsp")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        print(f"{parser.prog} {version()}")
        parser.exit()


class _Formatter(argparse.HelpFormatter):
    """argparse makes one for each option, and would import `shutil` and three compressors to learn the width."""

    def __init__(self, prog: str) -> None:
        given = os.environ.get("COLUMNS", "")
        width = int(given) if given.isdecimal() else os.get_terminal_size(1).columns if os.isatty(1) else 0
        super().__init__(prog, width=(width or _USUAL_WIDTH) - 2)


def new_parser(name: str, description: str) -> argparse.ArgumentParser:
    # Nothing here is translated, and looking for a translation takes 2 ms.
    vars(argparse).update(_=lambda text: text)
    parser = argparse.ArgumentParser(name, description=description, allow_abbrev=False, formatter_class=_Formatter)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be {lowest} or more")
        return int(text)

    return number


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def read_raw(name: str) -> bytes:
    try:
        # Descriptor 0 may be closed, and then there is no sys.stdin.
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            parts: list[bytes] = []
            size = os.fstat(file.fileno()).st_size
            # A pipe or a device does not tell its size, and may never end.
            while size <= LARGEST_FILE and (part := file.read(_READ_AT_ONCE if parts else size or _READ_AT_ONCE)):
                parts.append(part)
                size = sum(map(len, parts))
    except IsADirectoryError:
        raise Refusal(name, "this is a directory, not a file") from None
    except OSError as error:
        raise Refusal(name, f"cannot read it: {cause_of(error)}") from None
    if size > LARGEST_FILE:
        raise Refusal(name, f"a file may have {LARGEST_FILE >> 30} GiB at most")
    return b"".join(parts)


def to_source(name: str, raw: bytes) -> Source:
    try:
        return Source(decode(raw))
    except NotText as error:
        raise Refusal(name, str(error)) from None


def run(command: Callable[[], int]) -> int:
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A program's strings go out byte for byte, whatever the locale and platform.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    allow_deepest()
    try:
        status = command()
        sys.stdout.flush()
        return status
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return refusal.status
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        print("error: the machine ran out of memory", file=sys.stderr)
        return INPUT_ERROR
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        if error.errno == errno.ENOSPC:
            with suppress(OSError):
                print("error: cannot write the output: no space left on device", file=sys.stderr)
        # Or Python complains again when it flushes at exit.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return INPUT_ERROR
