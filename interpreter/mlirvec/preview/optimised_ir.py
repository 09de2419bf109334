"""Reads as much of LLVM's optimised IR as the advice on memory needs."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from mlirvec.preview.records import Place

LDS, PRIVATE = 3, 5
NAME = r'(?:"[^"]*"|[\w.$-]+)'

_DEFINITION = re.compile(rf"(?ms)^define (?P<head>[^\n]*?@(?P<name>{NAME})\([^\n]*) \{{\n(?P<body>.*?)^\}}")
_STEP = re.compile(
    rf"  (?:(?P<result>%{NAME}) = )?(?:tail )?(?P<opcode>\w+) ?"
    r"(?P<flags>(?:(?:nuw|nsw|nusw|nneg|exact|disjoint|samesign|inbounds|volatile|atomic) )*)"
)
_METADATA = re.compile(r", !\w")
_LABEL = re.compile(f"({NAME}):")
_LOCATION = re.compile(r"(?m)^(!\d+) = (?:distinct )?!DILocation\(line: (\d+), column: (\d+)")
_SCALAR_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "ptr addrspace(3)": 32, "ptr addrspace(5)": 32}


@dataclass(eq=False)
class Step:
    """An instruction of LLVM IR."""

    result: str | None
    opcode: str
    flags: str
    rest: str
    """What follows the flags."""

    @cached_property
    def operands(self) -> list[str]:
        """The texts between the commas, so most have a type in front."""
        return split_operands(_METADATA.split(self.rest, 1)[0])


@dataclass(frozen=True, slots=True)
class Access:
    step: Step
    place: Place | None
    is_load: bool
    pointer: str
    space: int
    size: int
    alignment: int


def split_operands(text: str) -> list[str]:
    operands, depth, start = [], 0, 0
    for match in re.finditer(r'"[^"]*"|[,(<\[{)>\]}]', text):
        depth += (match[0] in "(<[{") - (match[0] in ")>]}")
        if match[0] == "," and not depth:
            operands.append(text[start : match.start()].strip())
            start = match.end()
    return [*operands, text[start:].strip()]


def size_of(type_: str) -> int | None:
    """Gives the bytes that a store of the type writes."""
    if match := re.fullmatch(r"([<\[])(\d+) x (.*)[>\]]", type_):
        if match[1] == "<" and (bits := re.fullmatch(r"i(\d+)", match[3])):
            return -(-int(match[2]) * int(bits[1]) // 8)
        inner = stride_of(match[3])
        return inner and int(match[2]) * inner
    if re.fullmatch(r"i\d+", type_):
        return -(-int(type_[1:]) // 8)
    return _SCALAR_BITS.get(type_, 64 if type_.startswith("ptr") else 0) // 8 or None


def stride_of(type_: str) -> int | None:
    """Gives the bytes that the type takes in an array."""
    size = size_of(type_)
    return size if size is None or type_.startswith("[") else 1 << (size - 1).bit_length()


@lru_cache(maxsize=1024)
def typed(operand: str) -> tuple[str, str]:
    """Splits an operand into its type and its value."""
    match = re.match(
        r"(<[^>]*>|\[.*\](?= |$)|ptr addrspace\(\d+\)|\S+) ?(?:noundef |nonnull |range\(.*?\) )*(.*)", operand
    )
    return (match[1], match[2]) if match else ("", "")


class Definition:
    def __init__(self, head: str, body: str, module: "Module") -> None:
        self.head = head
        self._body = body
        self._module = module

    @cached_property
    def blocks(self) -> dict[str, list[Step]]:
        """Gives the instructions of each block by its label, which the first may lack."""
        blocks: dict[str, list[Step]] = {}
        label = ""
        for line in re.split(r"\n(?!    |  \])", self._body):
            if match := _STEP.match(line):
                blocks.setdefault(label, []).append(
                    Step(match["result"], match["opcode"], match["flags"], line[match.end() :])
                )
            elif match := _LABEL.match(line):
                label = f"%{match[1]}"
        return blocks

    @cached_property
    def accesses(self) -> list[Access]:
        found = []
        for step in (step for steps in self.blocks.values() for step in steps if step.opcode in ("load", "store")):
            size, space = size_of(typed(step.operands[0])[0]), re.match(r"ptr addrspace\((\d+)\)", step.operands[1])
            if size and "atomic" not in step.flags:
                alignment, number = int(step.operands[2].removeprefix("align ")), int(space[1]) if space else 0
                location = re.search(r"!dbg (!\d+)", step.rest)
                place = self._module.places.get(location[1]) if location else None
                found.append(Access(step, place, step.opcode == "load", step.operands[1], number, size, alignment))
        return found

    @cached_property
    def workgroup_size(self) -> tuple[int, ...] | None:
        required = re.search(r"!reqd_work_group_size (!\d+)", self.head)
        sizes = required and re.search(
            rf"(?m)^{required[1]} = !\{{i32 (\d+), i32 (\d+), i32 (\d+)\}}", self._module.text
        )
        return tuple(map(int, sizes.groups())) if sizes else None


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.definitions = {
            match["name"].strip('"'): Definition(match["head"], match["body"], self)
            for match in _DEFINITION.finditer(text)
        }

    @cached_property
    def places(self) -> dict[str, Place]:
        return {key: (int(line), int(column)) for key, line, column in _LOCATION.findall(self.text) if line != "0"}
