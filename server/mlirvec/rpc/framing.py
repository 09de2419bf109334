"""Cuts a stream of bytes into the bodies of its messages, and puts the header before a body."""

import logging
import re
from collections.abc import Iterator
from typing import BinaryIO

from mlirvec.syntax.limits import LARGEST_FILE

_log = logging.getLogger(__name__)
# Not anchored, so that what is left of a message with too short a length does not hide the next.
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,20})\s*\Z", re.IGNORECASE)
_LONGEST_HEADER = 1 << 20
# JSON's escapes make a text longer.
_LONGEST_BODY = 2 * LARGEST_FILE


def bodies(stream: BinaryIO) -> Iterator[bytes]:
    """Yields each body until the stream ends. Other headers, and bytes between messages, are skipped."""
    length = None
    while line := stream.readline(_LONGEST_HEADER):
        if found := _LENGTH.search(line):
            length = int(found[1])
        elif length is not None and not line.strip():
            if length > _LONGEST_BODY:
                _log.error("a message may have %d bytes at most, not %d", _LONGEST_BODY, length)
            else:
                yield stream.read(length)
            length = None


def framed(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
