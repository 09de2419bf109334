"""Writes the text of one LLVM function. It knows nothing of MLIR.

llvmlite's own builder has no bfloat and takes several times as long. Intrinsics are called by their plain names and
not declared, since LLVM's parser works out the rest.
"""

import math
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_LANES_FOR_AN_INSTRUCTION = 64
_LONGEST_READABLE = 10_000
_PLAIN_SYMBOL = re.compile(r"[A-Za-z_$.][\w$.]*", re.ASCII)


class Reg(NamedTuple):
    """An LLVM value. `str` gives it as an operand, with its type."""

    element: str
    lanes: int
    """0 for a scalar."""
    name: str = "poison"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def type(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def is_float(self) -> bool:
        return self.element in FLOAT_BITS

    @property
    def width(self) -> int:
        """The bits of one lane."""
        return FLOAT_BITS.get(self.element) or (int(self.element[1:]) if self.element[0] == "i" else 64)

    @property
    def number(self) -> int | None:
        """The value of a constant scalar integer."""
        return int(self.name) if self.element[0] == "i" and self.name[0] in "-0123456789" else None

    def of(self, element: str) -> "Reg":
        """Poison with as many lanes, to stand for a type."""
        return Reg(element, self.lanes)

    def filled(self, number: float) -> "Reg":
        """A constant of this type."""
        scalar = constant(self.element, number)
        return Reg(self.element, self.lanes, f"splat ({scalar})") if self.lanes else scalar


WORD = Reg("i32", 0)
"""The type of one register of a GPU."""


def constant(element: str, number: float) -> Reg:
    if element not in FLOAT_BITS:
        half = 1 << int(element[1:]) - 1
        return Reg(element, 0, str((int(number) + half) % (2 * half) - half if half > 1 else int(number) & 1))
    if not math.isfinite(number):
        return Reg(element, 0, "0x" + struct.pack(">d", number).hex().upper())
    digits, mark, exponent = repr(float(number)).partition("e")
    return Reg(element, 0, digits + ".0" * ("." not in digits) + mark + exponent)


def i32(number: int) -> Reg:
    return constant("i32", number)


def i64(number: int) -> Reg:
    return constant("i64", number)


def vector_of(scalars: Sequence[Reg]) -> Reg:
    """A constant vector of these constant scalars."""
    same = len(set(scalars)) == 1 and scalars[0].name != "poison"
    text = f"splat ({scalars[0]})" if same else f"<{', '.join(map(str, scalars))}>"
    return Reg(scalars[0].element, len(scalars), text)


def steps(count: int, element: str = "i64", stride: int = 1) -> Reg:
    return vector_of([constant(element, lane * stride) for lane in range(count)])


def pointer_type(space: int) -> str:
    return f"ptr addrspace({space})" if space else "ptr"


def quoted(text: str | bytes) -> str:
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    if len(raw) > _LONGEST_READABLE:
        return '"\\' + raw.hex("\\") + '"'
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%02X" % match[0][0], raw).decode() + '"'


def global_name(symbol: str) -> str:
    return "@" + (symbol if _PLAIN_SYMBOL.fullmatch(symbol) else quoted(symbol))


def struct_of(members: Sequence[Reg]) -> Reg | None:
    """The type in which a function returns these."""
    if len(members) < 2:
        return members[0] if members else None
    return Reg("{ " + ", ".join(member.type for member in members) + " }", 0)


class Label:
    """A basic block, whose parameters become phis."""

    def __init__(self, name: str, parameters: list[Reg]) -> None:
        self.name = name
        self.parameters = parameters
        self.incoming: list[tuple[str, Sequence[Reg]]] = []
        self.lines: list[str] = []

    def text(self) -> Iterator[str]:
        yield f"{self.name}:"
        for place, parameter in enumerate(self.parameters):
            sources = ", ".join(f"[ {values[place].name}, %{source} ]" for source, values in self.incoming)
            yield f"  {parameter.name} = phi {parameter.type} {sources}"
        yield from self.lines


class TooLong(Exception):
    pass


class Code:
    MOST_INSTRUCTIONS = 200_000

    def __init__(self) -> None:
        self.location = ""
        """What follows each instruction: its debug location."""
        self._count = 0
        self._current = Label("entry", [])
        self._labels = [self._current]
        self._stack_slots: list[str] = []

    def text(self) -> str:
        entry, *lines = (line for label in self._labels for line in label.text())
        return "\n".join([entry, *self._stack_slots, *lines])

    def fresh(self, like: Reg) -> Reg:
        self._count += 1
        if self._count > self.MOST_INSTRUCTIONS:
            raise TooLong
        return Reg(like.element, like.lanes, f"%v{self._count}")

    def do(self, text: str) -> None:
        self._current.lines.append(f"  {text}{self.location}")

    def emit(self, like: Reg, text: str) -> Reg:
        result = self.fresh(like)
        self._current.lines.append(f"  {result.name} = {text}{self.location}")
        return result

    def binary(self, opcode: str, lhs: Reg, rhs: Reg | float) -> Reg:
        """The opcode may carry flags, as in `add nsw`."""
        return self.emit(lhs, f"{opcode} {lhs}, {_like(lhs, rhs).name}")

    def compare(self, predicate: str, lhs: Reg, rhs: Reg | float) -> Reg:
        return self.emit(
            lhs.of("i1"), f"{'fcmp' if lhs.is_float else 'icmp'} {predicate} {lhs}, {_like(lhs, rhs).name}"
        )

    def select(self, condition: Reg, chosen: Reg, other: Reg | float) -> Reg:
        return self.emit(chosen, f"select {condition}, {chosen}, {_like(chosen, other)}")

    def cast(self, opcode: str, value: Reg, element: str) -> Reg:
        result = value.of(element)
        if element == value.element:
            return value
        if opcode == "trunc" and value.lanes > 1 and 1 < result.width < value.width <= 8:
            return self._pack(value, result)
        return self.emit(result, f"{opcode} {value} to {result.type}")

    def _pack(self, value: Reg, result: Reg) -> Reg:
        """With shifts, since the AMDGPU back end crashes on a `trunc` from a vector of bytes."""
        whole = constant(f"i{result.width * result.lanes}", 0)
        low_bits = self.binary("and", value, (1 << result.width) - 1)
        for lane in range(result.lanes):
            part = self.resize(self.extract(low_bits, lane), whole.element)
            whole = self.binary("or", whole, self.binary("shl", part, lane * result.width))
        return self.bitcast(whole, result)

    def resize(self, value: Reg, element: str, signed: bool = False) -> Reg:
        """An integer at another width."""
        return self.cast("trunc" if int(element[1:]) < value.width else "sext" if signed else "zext", value, element)

    def recast(self, values: Sequence[Reg], likes: Sequence[Reg]) -> list[Reg]:
        """Between a vector and an integer with its bits, where the types differ."""
        return list(map(self.bitcast, values, likes))

    def bitcast(self, value: Reg, like: Reg) -> Reg:
        return value if value.type == like.type else self.emit(like, f"bitcast {value} to {like.type}")

    def call(self, callee: str, result: Reg | None, *arguments: Reg | str, flags: str = "") -> Reg:
        """`result` gives the type, and None is void."""
        text = f"call {flags + ' ' if flags else ''}{result.type if result else 'void'} {callee}"
        text += f"({', '.join(map(str, arguments))})"
        if result:
            return self.emit(result, text)
        self.do(text)
        return Reg("void", 0)

    def intrinsic(self, name: str, first: Reg, *others: Reg | float, flags: str = "") -> Reg:
        """One whose result, and any plain number, has the type of its first operand."""
        return self.call(f"@llvm.{name}", first, first, *(_like(first, other) for other in others), flags=flags)

    def member(self, aggregate: Reg, place: int, like: Reg) -> Reg:
        return self.emit(like, f"extractvalue {aggregate}, {place}")

    def members(self, returned: Reg, slots: Sequence[Reg]) -> list[Reg]:
        """The members of what a function returns as `struct_of(slots)`."""
        return [returned] if len(slots) == 1 else [self.member(returned, *each) for each in enumerate(slots)]

    def extract(self, vector: Reg, lane: Reg | int) -> Reg:
        """A scalar is its own lane 0."""
        if not vector.lanes:
            return vector
        return self.emit(Reg(vector.element, 0), f"extractelement {vector}, {_like(i32(0), lane)}")

    def insert(self, vector: Reg, scalar: Reg, lane: Reg | int) -> Reg:
        return self.emit(vector, f"insertelement {vector}, {scalar}, {_like(i32(0), lane)}")

    def shuffle(self, first: Reg, second: Reg | None, lanes: Sequence[int]) -> Reg:
        """-1 is poison."""
        if second is None and list(lanes) == list(range(first.lanes)):
            return first
        # A long mask takes as much text and time as many instructions.
        self._count += len(lanes) // _LANES_FOR_AN_INSTRUCTION
        mask = ", ".join(f"i32 {lane}" if lane >= 0 else "i32 poison" for lane in lanes)
        operands = f"{first}, {second or first.of(first.element)}, <{len(lanes)} x i32> <{mask}>"
        return self.emit(Reg(first.element, len(lanes)), f"shufflevector {operands}")

    def splat(self, scalar: Reg, lanes: int) -> Reg:
        if not lanes:
            return scalar
        if scalar.name[0] != "%":
            return vector_of([scalar] * lanes)
        return self.shuffle(self.insert(Reg(scalar.element, 1), scalar, 0), None, [0] * lanes)

    def gather_lanes(self, scalars: Sequence[Reg]) -> Reg:
        """A vector of these."""
        vector = Reg(scalars[0].element, len(scalars))
        for lane, scalar in enumerate(scalars):
            vector = self.insert(vector, scalar, lane)
        return vector

    def advance(self, pointer: Reg, element: str, count: Reg) -> Reg:
        """A vector of counts gives a vector of pointers."""
        if count.number == 0:
            return pointer
        return self.emit(count.of(pointer.element), f"getelementptr {element}, {pointer}, {count}")

    def load(self, like: Reg, pointer: Reg, alignment: int, tail: str = "") -> Reg:
        return self.emit(like, f"load {like.type}, {pointer}, align {alignment}{tail}")

    def store(self, value: Reg, pointer: Reg, alignment: int, tail: str = "") -> None:
        self.do(f"store {value}, {pointer}, align {alignment}{tail}")

    def stack_slot(self, type_: str, alignment: int, space: int) -> Reg:
        """Reserves stack memory once for the whole call, wherever it is asked for."""
        slot = self.fresh(Reg(pointer_type(space), 0))
        self._stack_slots.append(f"  {slot.name} = alloca {type_}, align {alignment}, addrspace({space})")
        return slot

    def label(self, parameters: Sequence[Reg] = ()) -> Label:
        self._count += 1
        return Label(f"b{self._count}", [self.fresh(like) for like in parameters])

    def begin(self, label: Label) -> list[Reg]:
        self._labels.append(label)
        self._current = label
        return label.parameters

    def jump(self, label: Label, arguments: Sequence[Reg] = ()) -> None:
        label.incoming.append((self._current.name, arguments))
        self.do(f"br label %{label.name}")

    def branch(self, condition: Reg) -> tuple[Label, Label]:
        """Branches to two new blocks, which the caller begins."""
        taken, other = self.label(), self.label()
        self.do(f"br {condition}, label %{taken.name}, label %{other.name}")
        return taken, other

    @contextmanager
    def only_if(self, condition: Reg) -> Iterator[None]:
        taken, after = self.branch(condition)
        self.begin(taken)
        yield
        self.jump(after)
        self.begin(after)


def _like(model: Reg, value: Reg | float) -> Reg:
    return value if isinstance(value, Reg) else model.filled(value)
