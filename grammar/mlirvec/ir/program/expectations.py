"""The lines on which a test file says that it expects an error."""

import re

from mlirvec.syntax.source import Source

_EXPECTATION = re.compile(
    rb"expected-(error|warning|remark|note)(?:-re)?[ \t]*(?:@[ \t]*([+-]\d{1,9}|above|below|unknown))?[ \t]*\{\{"
)


def may_expect_errors(text: bytes) -> bool:
    return b"expected-error" in text


def expected_error_lines(source: Source) -> tuple[set[int], list[int]]:
    """The lines, counted from 0, and the offsets of expectations of an error without a location."""
    found = [(source.line_of(match.start()), match) for match in _EXPECTATION.finditer(source.text)]
    # `@above` and `@below` pass over other expectations.
    own_lines = {line for line, _ in found}
    lines, anywhere = set(), []
    for line, match in found:
        where = match[2] or b"+0"
        if match[1] != b"error":
            continue
        if where == b"unknown":
            anywhere.append(match.start())
        elif where in (b"above", b"below"):
            while line in own_lines:
                line += 1 if where == b"below" else -1
            lines.add(line)
        else:
            lines.add(line + int(where))
    return lines, anywhere
