"""What all commands do alike: options, reading a file, and the exit status."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from mlirvec.syntax.source import NotText, Source, decode

FINE, INPUT_ERROR, WRONG_CALL, INTERRUPTED = 0, 1, 2, 130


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


def new_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=name, description=description, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be {lowest} or more")
        return int(text)

    return number


def read_raw(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except IsADirectoryError:
        raise Refusal(name, "this is a directory, not a file") from None
    except OSError as error:
        raise Refusal(name, f"cannot read it: {(error.strerror or str(error)).lower()}") from None


def to_source(name: str, raw: bytes) -> Source:
    try:
        return Source(decode(raw))
    except NotText as error:
        raise Refusal(name, str(error)) from None


def run(command: Callable[[], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A program's strings go out byte for byte, whatever the locale and platform.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    try:
        status = command()
        sys.stdout.flush()
        return status
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return refusal.status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Or Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return INPUT_ERROR
