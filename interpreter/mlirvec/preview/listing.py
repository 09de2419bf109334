"""Reads the back end's assembly: which instructions each function has, and where in the source they come from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirvec.preview.records import Place

_FUNCTION = re.compile(r"\t\.type\t(.*),@function$")
_INSTRUCTION = re.compile(r"\t[a-z]")
_BRANCH_TARGET = re.compile(r"(\.LBB\d+_\d+):")
_PLACE = re.compile(r":(\d+):(\d+)(?= @\[| \]|$)")
_FACT = re.compile(r"; (\w+) ?[:=] (.*?)(?: bytes/workgroup.*)?$")
_DEBUGGING = re.compile(r"\t\.(loc|file|cfi_\w+)\b|\.L(tmp|func_begin)\d+:")
_SECTION = re.compile(r"\t\.(section\t(?P<name>[^,]*)|text|data|bss|amdgpu_metadata)")
_CODE = re.compile(r'(?:[^";]++|"(?:[^"\\]|\\.)*")*')
_SYMBOL = re.compile(r"\t\.set ([^,]*), (.*)")


class Statement(NamedTuple):
    text: str
    comment: str
    place: Place | None
    label: str | None


@dataclass(slots=True)
class Routine:
    statements: list[Statement] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    """What the back end says of the routine in comments, such as `NumVgprs`, and in a kernel's metadata."""


class Line(NamedTuple):
    text: str
    symbol: str | None
    """The function that the line starts, or is an instruction of."""
    number: int | None
    """The number of the instruction in its function."""


def _split_comment(line: str) -> tuple[str, str]:
    code = _CODE.match(line)
    assert code
    return code[0].rstrip(), line[code.end() + 1 :].strip()


class Listing:
    def __init__(self, assembly: str) -> None:
        self.routines: dict[str, Routine] = {}
        self.symbols: dict[str, str] = {}
        """The expression of each `.set`."""
        self._lines: list[Line] = []
        code, marker, metadata = assembly.partition("\t.amdgpu_metadata\n")
        self._read_code(code)
        metadata, end, _ = metadata.rpartition("\t.end_amdgpu_metadata\n")
        self._metadata = (marker + metadata + end).split("\n")[:-1]
        for kernel in re.split(r"\n  - ", metadata)[1:]:
            facts = dict(re.findall(r"(?m)^    \.(\w+): +(.*)", kernel))
            if routine := self.routines.get(facts.get("name", "").split(" ")[-1].strip("'")):
                routine.facts.update(facts)

    def _read_code(self, assembly: str) -> None:
        symbol, routine, place, label, section = None, Routine(), None, None, ""
        for line in assembly.split("\n"):
            code, comment = _split_comment(line)
            if match := _SECTION.match(code):
                section = match["name"] or ""
            if fact := _FACT.match(line):
                routine.facts[fact[1]] = fact[2]
            elif code.startswith("\t.loc\t"):
                # An inlined op comes first, and then the calls that led to it.
                places = ((int(number), int(column)) for number, column in _PLACE.findall(comment))
                place = next((found for found in places if found[0]), None)
            if not code or _DEBUGGING.match(code) or section.startswith((".debug_", ".AMDGPU.csdata")):
                continue
            if match := _FUNCTION.match(code):
                symbol, routine, place = match[1], Routine(), None
                self.routines[symbol] = routine
                self._lines.append(Line(code, symbol, None))
            elif _INSTRUCTION.match(code):
                self._lines.append(Line(code, symbol, len(routine.statements)))
                routine.statements.append(Statement(code.strip(), comment, place, label))
                label = None
            else:
                if match := _SYMBOL.match(code):
                    self.symbols[match[1]] = match[2]
                elif match := _BRANCH_TARGET.match(code):
                    label = match[1]
                self._lines.append(Line(code, None, None))

    def lines(self) -> Iterator[Line]:
        """Yields the lines that an assembler needs, without debugging information and comments."""
        counts = re.compile(r"\.(num_[av]gpr|numbered_sgpr|private_seg_size|uses_\w+|has_\w+)\b")
        needs_counts = any(line.text.startswith("\t\t.amdhsa_") and counts.search(line.text) for line in self._lines)
        for line in self._lines:
            if needs_counts or not line.text.startswith(("\t.set ", "\t.section\t.AMDGPU.gpr_maximums")):
                yield line
        yield from (Line(text, None, None) for text in self._metadata if text)
