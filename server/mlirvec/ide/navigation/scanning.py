"""The symbols of a file that is not open. A scan for names finds them, since reading a whole project takes minutes."""

import re
from collections.abc import Iterator

from mlirvec.ide.navigation.outline import Symbol

_DEFINITION = re.compile(
    rb'^[ \t]*(?P<op>(?:\w+\.)?(?:func|module|global))[ \t]+(?:"?[a-z_]+"?[ \t]+){0,3}(?P<name>@(?:[\w$.]+|"[^"\n]*"))',
    re.MULTILINE,
)


def scanned_symbols(text: bytes) -> Iterator[Symbol]:
    """Yields the functions, modules and globals that are in custom form, as a flat list."""
    for match in _DEFINITION.finditer(text):
        name = match["name"].replace(b'"', b"").decode(errors="replace")
        yield Symbol(name, match["op"].decode(), "", match.span(), match.span("name"))
