"""Reads the files that a command is given."""

import os

from mlirvec.cli.status import Refusal
from mlirvec.syntax.limits import LARGEST_FILE
from mlirvec.syntax.source import NotText, Source, decode

_READ_AT_ONCE = 1 << 20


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
