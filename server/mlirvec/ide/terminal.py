"""Makes the user's text safe to print."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Replaces control characters, which would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)
