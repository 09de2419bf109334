"""The tables of cases that both our tests and those against MLIR itself read."""

import re

from tests.support import DATA, in_function

DOT = "[affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]"


def lines_of(name):
    """The cases of a table: its lines without the comments, and without the indented messages."""
    return [line for line in (DATA / name).read_text().splitlines() if line and not line.startswith(("#", " "))]


def as_file(statements):
    text = statements.replace(" ; ", "\n").replace("DOT", DOT)
    if text.startswith("> "):
        return text[2:]
    # An op that fails early leaves its operands without a type.
    fallback = {"i": "index", "j": "index"}
    return re.sub(r"%(\w+): <unknown>", lambda m: f"%{m[1]}: {fallback.get(m[1], 'f32')}", in_function(text))


REJECTED = [tuple(line.split(" | ", 2)) for line in lines_of("rejected.txt")]
WARNED = [tuple(line.split(" | ", 2)) for line in lines_of("warned.txt")]
UPGRADES = [tuple(line.split(" ==> ")) for line in lines_of("upgrades.txt")]
OP_FILES = sorted((DATA / "ops").glob("*.mlir"))
PROGRAMS = sorted((DATA / "programs").glob("*.mlir"))
