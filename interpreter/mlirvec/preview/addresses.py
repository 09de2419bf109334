"""The address that each lane of a wave uses, from the integer arithmetic of the optimised IR.

This follows the first workgroup, and the first trip of each loop. What is known only at run time stays a symbol.
"""

import math
import operator
import re
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass

from mlirvec.base.graphs import reached, reverse_postorder, reversed_graph
from mlirvec.preview.optimised_ir import NAME, PRIVATE, Access, Definition, Step, split_operands, stride_of, typed


@dataclass(frozen=True, slots=True)
class Number:
    """Holds a signed integer for each lane."""

    lanes: tuple[int, ...]
    symbol: Hashable = None
    """Stands for an addend that is not known, but is the same in all lanes."""

    @property
    def is_uniform(self) -> bool:
        return len(set(self.lanes)) == 1


Elements = Sequence[Number | None]
"""One for a scalar. None is not known, and may differ between lanes."""

_SIGNED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_,
    "xor": operator.xor, "shl": lambda a, b: a << (b & 63), "ashr": lambda a, b: a >> (b & 63),
    "sdiv": lambda a, b: abs(a) // abs(b or 1) * (-1 if (a < 0) != (b < 0) else 1),
    "srem": lambda a, b: abs(a) % abs(b or 1) * (-1 if a < 0 else 1), "smin": min, "smax": max,
    "abs": lambda a, _: abs(a),
    "eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sle": operator.le, "sgt": operator.gt,
    "sge": operator.ge,
}  # fmt: skip
_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    "lshr": _SIGNED["ashr"], "udiv": _SIGNED["sdiv"], "urem": _SIGNED["srem"], "umin": min, "umax": max,
    "usub.sat": lambda a, b: max(a - b, 0),
    "ult": operator.lt, "ule": operator.le, "ugt": operator.gt, "uge": operator.ge,
}  # fmt: skip
_CASTS = ("zext", "sext", "trunc", "ptrtoint", "inttoptr", "addrspacecast", "freeze")
_LOCAL = re.compile(f"%{NAME}")
_UNIFORM_CALLS = re.compile(
    r"llvm\.(?!amdgcn)|llvm\.amdgcn\.(implicitarg|dispatch|read(first)?lane|ballot|make\.buffer|wave\.reduce)"
)


def _bits(type_: str) -> int:
    match = re.search(r"\bi(\d+)", type_)
    return int(match[1]) if match else 64


def _length(type_: str) -> int:
    match = re.match(r"<(\d+) x", type_)
    return int(match[1]) if match else 1


def _signed(lanes: tuple[int, ...], bits: int) -> tuple[int, ...]:
    half = 1 << bits - 1
    if min(lanes) >= -half and max(lanes) < half:
        return lanes
    return tuple((lane + half) % (2 * half) - half for lane in lanes)


def _unsigned(lanes: tuple[int, ...], bits: int) -> tuple[int, ...]:
    return lanes if min(lanes) >= 0 else tuple(lane % (1 << bits) for lane in lanes)


class _Wave:
    def __init__(self, definition: Definition, size: int, number: int, has_uniform_arguments: bool) -> None:
        self._size = size
        self._shape = definition.workgroup_size or (size, 1, 1)
        self._threads = range(number * size, (number + 1) * size)
        self._blocks = definition.blocks
        self._values: dict[str, Elements] = {}
        self._homes: dict[str, str] = {}
        self._block = ""
        for type_, name in re.findall(rf"[(,] ?(ptr|[^,(%]*)[^%]*(%{NAME})", definition.head):
            self._values[name] = [self._symbol(name) if has_uniform_arguments or type_ == "ptr" else None]
        graph = {
            label: re.findall(rf"label (%{NAME})", " ".join(steps[-1].operands))
            for label, steps in self._blocks.items()
        }
        self._graph = graph
        self._order = reverse_postorder(graph, next(iter(graph)))
        position, reverse = {label: index for index, label in enumerate(self._order)}, reversed_graph(graph)
        self._loops: dict[str, set[str]] = {label: set() for label in graph}
        for latch in self._order:
            for header in (label for label in graph[latch] if position[label] <= position[latch]):
                for label in reached(reverse, [latch], avoiding=header) | {header}:
                    self._loops[label].add(header)
        self._entering: dict[str, dict[str, set[int]]] = {label: {} for label in graph}
        self._entering[self._order[0]][""] = {
            lane for lane, t in enumerate(self._threads) if t < math.prod(self._shape)
        }

    def _constant(self, number: int) -> Number:
        return Number((number,) * self._size)

    def _symbol(self, name: Hashable) -> Number:
        return Number((0,) * self._size, name)

    def _opaque(self, name: Hashable, sources: Elements) -> Number | None:
        return self._symbol(name) if all(source and source.is_uniform for source in sources) else None

    def _read(self, operand: str, type_: str | None = None) -> Elements:
        type_, text = typed(operand) if type_ is None else (type_, operand)
        length = _length(type_)
        if text.startswith("%"):
            found = self._values.get(text, [None])
            if not self._loops.get(self._homes.get(text, ""), set()) <= self._loops[self._block]:
                # After a loop, it is the last trip that counts.
                found = [self._opaque(text, [each]) for each in found]
            return found if len(found) == length else [found[0]] * length
        if text.startswith("<"):
            return [self._read(each)[0] for each in split_operands(text[1:-1])]
        if text.startswith("splat ("):
            return [self._read(text[7:-1])[0]] * length
        number = {"true": "-1", "false": "0", "zeroinitializer": "0", "null": "0"}.get(text, text)
        return [self._constant(int(number)) if re.fullmatch(r"-?\d+", number) else self._symbol(text)] * length

    def _binary(self, name: str, a: Number | None, b: Number | None, bits: int, result_bits: int) -> Number | None:
        if a is None or b is None:
            return None
        symbol = None
        if a.symbol or b.symbol:
            is_scaled = name in ("mul", "shl") and b.symbol is None and b.is_uniform
            if not (is_scaled or name in ("add", "sub")):
                return self._opaque(hash((name, a, b)), [a, b])
            symbol = a.symbol if name == "add" and not b.symbol else hash((name, a.symbol, b.symbol or b.lanes[0]))
        if name in _UNSIGNED:
            lanes = map(_UNSIGNED[name], _unsigned(a.lanes, bits), _unsigned(b.lanes, bits))
        else:
            lanes = map(_SIGNED[name], a.lanes, b.lanes)
        return Number(_signed(tuple(lanes), result_bits), symbol)

    def _chosen(self, ways: Sequence[tuple[set[int], Number | None]]) -> Number | None:
        """Each lane takes the value of the way that it comes. A lane is on several if a condition is not known."""
        numbers = [number for lanes, number in ways if lanes]
        if len(set(numbers)) == 1:
            return numbers[0]
        taken = {lane: number for lanes, number in ways for lane in lanes if number}
        if len(taken) != sum(len(lanes) for lanes, _ in ways) or len({n.symbol for n in taken.values()}) != 1:
            return None
        filler = next(iter(taken.values()))
        return Number(tuple(taken.get(lane, filler).lanes[lane] for lane in range(self._size)), filler.symbol)

    def _split(self, condition: Number | None, lanes: set[int]) -> tuple[set[int], set[int]]:
        if condition is None or condition.symbol:
            return lanes, lanes
        return {lane for lane in lanes if condition.lanes[lane]}, {lane for lane in lanes if not condition.lanes[lane]}

    def _call(self, step: Step) -> Elements:
        match = re.search(rf"@({NAME})\((.*)\)", ", ".join(step.operands))
        if not match:
            return [None]
        name, operands = match[1], split_operands(match[2]) if match[2] else []
        if name.startswith("llvm.amdgcn.workitem.id."):
            axis = "xyz".index(name[-1])
            below = math.prod(self._shape[:axis])
            return [Number(tuple(thread // below % self._shape[axis] for thread in self._threads))]
        if name.startswith("llvm.amdgcn.workgroup.id."):
            return [self._constant(0)]
        if name.startswith("llvm.amdgcn.mbcnt.") and operands[0].endswith(" -1"):
            below_lane = (min(n, 32) if name.endswith("lo") else max(n - 32, 0) for n in range(self._size))
            return [self._binary("add", self._read(operands[1])[0], Number(tuple(below_lane)), 32, 32)]
        if arithmetic := re.match(r"llvm\.([su]m(?:in|ax)|usub\.sat)\.", name):
            return self._elementwise(arithmetic[1], operands[0], typed(operands[1])[1])
        if name.startswith("llvm.abs."):
            return self._elementwise("abs", operands[0], typed(operands[0])[1])
        sources = [each for operand in operands for each in self._read(operand)]
        return [self._opaque(step.result, sources) if _UNIFORM_CALLS.match(name) else None]

    def _elementwise(self, name: str, lhs: str, rhs: str, result_bits: int | None = None) -> Elements:
        type_ = typed(lhs)[0]
        pairs = zip(self._read(lhs), self._read(rhs, type_), strict=True)
        return [self._binary(name, a, b, _bits(type_), result_bits or _bits(type_)) for a, b in pairs]

    def _cast(self, step: Step) -> Elements:
        source, _, result = step.operands[0].partition(" to ")

        def cast(each: Number) -> Number | None:
            if each.symbol:
                # Addresses in LDS are too small to wrap in 16 bits, but a narrower type is a remainder.
                return each if _bits(result) >= 16 else self._opaque(step.result, [each])
            lanes = _unsigned(each.lanes, _bits(typed(source)[0])) if step.opcode == "zext" else each.lanes
            return Number(_signed(lanes, _bits(result)))

        return [each and cast(each) for each in self._read(source)]

    def _element_pointer(self, step: Step) -> Elements:
        type_, base, *indices = step.operands
        address = self._read(base)[0]
        for index in indices:
            stride, (first, *others) = stride_of(type_), self._read(index)
            if stride is None or others:
                return [None]
            address = self._binary("add", address, self._binary("mul", first, self._constant(stride), 64, 64), 64, 64)
            type_ = re.sub(r"^[<\[]\d+ x (.*).$", r"\1", type_)
        return [address]

    def _phi(self, step: Step) -> Elements:
        type_, first = typed(step.operands[0])
        entering, ways = self._entering[self._block], []
        for pair in (first, *step.operands[1:]):
            value, label = split_operands(pair[1:-1])
            if lanes := entering.get(label if label in self._graph else self._order[0]):
                ways.append((lanes, self._read(value, type_)))
        return [self._chosen([(lanes, e[i]) for lanes, e in ways]) for i in range(_length(type_))]

    def _rearranged(self, step: Step) -> Elements:
        *sources, chosen = map(self._read, step.operands)
        pool = [each for source in sources for each in source]
        indices = [each.lanes[0] if each and not each.symbol and each.is_uniform else -1 for each in chosen]
        if step.opcode == "insertelement":
            return (
                [pool[-1] if n == indices[0] else each for n, each in enumerate(sources[0])]
                if indices[0] >= 0
                else [None]
            )
        return [pool[index] if 0 <= index < len(pool) else None for index in indices]

    def _evaluate(self, step: Step) -> Elements:
        opcode, operands = step.opcode, step.operands
        if opcode in _SIGNED or opcode in _UNSIGNED:
            return self._elementwise("add" if "disjoint" in step.flags else opcode, operands[0], operands[1])
        if opcode == "icmp":
            relation, _, lhs = operands[0].partition(" ")
            return self._elementwise(relation, lhs, operands[1], 1)
        if opcode == "select" and re.match(r"(<\d+ x )?i1\b", operands[0]):
            conditions, yes, no = map(self._read, operands)
            splits = [self._split(each, set(range(self._size))) for each in conditions] * len(yes)
            return [
                self._chosen([(split[0], a), (split[1], b)]) or self._opaque(step.result, [*conditions, a, b])
                for split, a, b in zip(splits, yes, no, strict=False)
            ]
        if opcode == "load":
            is_own = operands[1].startswith(f"ptr addrspace({PRIVATE})")
            return [None if is_own else self._opaque(step.result, self._read(operands[1]))]
        if opcode in ("extractelement", "insertelement", "shufflevector"):
            return self._rearranged(step)
        if opcode in _CASTS:
            return self._cast(step)
        if opcode == "phi" and re.match(r"(<\d+ x )?(i\d|ptr)", operands[0]):
            return self._phi(step)
        if evaluate := {"call": self._call, "getelementptr": self._element_pointer}.get(opcode):
            return evaluate(step)
        names = _LOCAL.findall(" ".join(operands))
        sources = [each for name in names for each in self._values.get(name, [None])]
        return [None if opcode in ("atomicrmw", "cmpxchg", "alloca") else self._opaque(step.result, sources)]

    def _leave(self, last: Step, lanes: set[int]) -> None:
        targets = self._graph[self._block]
        shares: Sequence[set[int]] = [lanes] * len(targets)
        if last.opcode == "br" and len(targets) == 2:
            shares = self._split(self._read(last.operands[0])[0], lanes)
        for target, share in zip(targets, shares, strict=True):
            # Each lane leaves a loop at last, if not in the first trip.
            leaves = not self._loops[self._block] <= self._loops[target]
            self._entering[target].setdefault(self._block, set()).update(lanes if leaves else share)

    def run(self, needed: Container[Step]) -> dict[Step, dict[int, int] | None]:
        found: dict[Step, dict[int, int] | None] = {}
        for label in self._order:
            self._block = label
            steps, lanes = self._blocks[label], set[int]().union(*self._entering[label].values())
            for step in (each for each in steps if lanes and each in needed):
                if step.opcode in ("load", "store"):
                    address = self._read(step.operands[1])[0]
                    found[step] = {lane: address.lanes[lane] for lane in sorted(lanes)} if address else None
                if step.result:
                    self._values[step.result], self._homes[step.result] = self._evaluate(step), self._block
            if lanes:
                self._leave(steps[-1], lanes)
        return found


def _behind(definition: Definition, accesses: set[Step]) -> set[Step]:
    """These, the branches, and all that their addresses and conditions are made from."""
    makers = {step.result: step for steps in definition.blocks.values() for step in steps if step.result}
    found = accesses | {steps[-1] for steps in definition.blocks.values()}
    pending = list(found)
    for step in pending:
        for name in _LOCAL.findall(step.operands[1] if step.opcode == "store" else step.rest):
            if (maker := makers.get(name)) and maker not in found:
                found.add(maker)
                pending.append(maker)
    return found


def lane_addresses(
    definition: Definition, accesses: Sequence[Access], wave_size: int, has_uniform_arguments: bool
) -> list[dict[int, int] | None]:
    """Gives, for each access, the byte address of each active lane, less an addend that all share.

    The addresses are those of the first wave to get there. An access that is not known gets None.
    """
    wanted = {access.step for access in accesses}
    needed = _behind(definition, wanted) if wanted else ()
    found: dict[Step, dict[int, int] | None] = {}
    for number in range(-(-math.prod(definition.workgroup_size or [1]) // wave_size)):
        if wanted <= found.keys():
            break
        found = _Wave(definition, wave_size, number, has_uniform_arguments).run(needed) | found
    return [found.get(access.step) for access in accesses]
