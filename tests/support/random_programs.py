"""Makes random well-typed functions whose result the spec fixes, so that any two implementations must agree."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

INTEGERS = ("i1", "i7", "i8", "i16", "i32", "i64")
FLOATS = ("f16", "f32", "f64")
INTEGER_KINDS = ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("add", "mul", "minimumf", "maximumf", "minnumf", "maxnumf")
SPECIAL_FLOATS = {
    "f16": ("0x7C00", "0xFC00", "0x7E00", "0x0001", "0x7BFF"),
    "f32": ("0x7F800000", "0xFF800000", "0x7FC00000", "0x00000001", "0x7F7FFFFF"),
    "f64": ("0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000", "0x1", "0x7FEFFFFFFFFFFFFF"),
}


@dataclass(frozen=True, slots=True)
class Vector:
    name: str
    shape: tuple[int, ...]
    element: str

    @property
    def type(self) -> str:
        return f"vector<{''.join(f'{size}x' for size in self.shape)}{self.element}>"

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def width(self) -> int:
        return int(self.element[1:])


class Program:
    """Inputs are arguments, so that MLIR's folders do not stand in for its code generation."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.name = f"program{seed}"
        self.inputs: list[tuple[Vector, str]] = []
        self.lines: list[str] = []
        value = self.input(self.shape(), self.random.choice(INTEGERS + FLOATS * 2))
        for _ in range(self.random.randint(3, 7)):
            value = self.random.choice(STEPS)(self, value)
            self.show(value)

    def text(self) -> str:
        parameters = ", ".join(f"{value.name}: {value.type}" for value, _ in self.inputs)
        constants = "".join(f"  {v.name} = arith.constant dense<{literal}> : {v.type}\n" for v, literal in self.inputs)
        names, types = (", ".join(getattr(v, part) for v, _ in self.inputs) for part in ("name", "type"))
        body = "".join(f"  {line}\n" for line in self.lines)
        return (
            f"func.func @{self.name}_body({parameters}) {{\n{body}  return\n}}\n"
            f"func.func @{self.name}()"
            f" {{\n{constants}  call @{self.name}_body({names}) : ({types}) -> ()\n  return\n}}\n"
        )

    def shape(self) -> tuple[int, ...]:
        return tuple(self.random.randint(1, 4) for _ in range(self.random.randint(1, 3)))

    def _lane(self, element: str, small: bool) -> str:
        pick = self.random
        if element in FLOATS:
            if small:
                return f"{pick.randint(1, 3) * pick.choice([-1, 1])}.0"
            return (
                pick.choice([*SPECIAL_FLOATS[element], "0.0", "-0.0"])
                if pick.random() < 0.12
                else f"{pick.uniform(-9, 9):.7f}"
            )
        half = 1 << (int(element[1:]) - 1)
        number = pick.choice([0, 1, -1, half - 1, -half]) if pick.random() < 0.3 else pick.randrange(-half, half)
        return ("true" if number else "false") if element == "i1" else str(number)

    def input(self, shape: Sequence[int], element: str, small: bool = False) -> Vector:
        """With `small`, floats are whole numbers whose sums are exact in any order."""
        lanes = [self._lane(element, small) for _ in range(math.prod(shape))]
        for size in reversed(shape):
            lanes = [f"[{', '.join(lanes[start : start + size])}]" for start in range(0, len(lanes), size)]
        self.inputs.append((Vector(f"%in{len(self.inputs)}", tuple(shape), element), lanes[0]))
        return self.inputs[-1][0]

    def like(self, value: Vector, element: str = "") -> Vector:
        return self.input(value.shape, element or value.element)

    def emit(self, like: Vector, text: str) -> Vector:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return replace(like, name=f"%v{len(self.lines) - 1}")

    def scalar(self, text: str) -> str:
        return self.emit(Vector("", (), "i1"), text).name

    def splat(self, like: Vector, literal: object) -> Vector:
        return self.emit(like, f"arith.constant dense<{literal}> : {like.type}")

    def apply(self, op: str, *operands: Vector) -> Vector:
        return self.emit(operands[0], f"{op} {', '.join(each.name for each in operands)} : {operands[0].type}")

    def cast(self, op: str, value: Vector, element: str = "", shape: Sequence[int] = ()) -> Vector:
        result = Vector("", tuple(shape) or value.shape, element or value.element)
        return self.emit(result, f"{op} {value.name} : {value.type} to {result.type}")

    def choose(self, mask: Vector, a: Vector, b: Vector) -> Vector:
        return self.emit(a, f"arith.select {mask.name}, {a.name}, {b.name} : {mask.type}, {a.type}")

    def compare(self, predicate: str, a: Vector, b: Vector) -> Vector:
        op = "cmpf" if a.is_float else "cmpi"
        return self.emit(replace(a, element="i1"), f"arith.{op} {predicate}, {a.name}, {b.name} : {a.type}")

    def without_nan(self, value: Vector) -> Vector:
        """The sign and payload of a NaN are free."""
        return self.choose(self.compare("uno", value, value), self.splat(value, "12345.0"), value)

    def settled(self, value: Vector, kind: str) -> Vector:
        """Of two zeros, minnumf and maxnumf may give either; adding +0 makes both +0.

        On x86, LLVM 22 also picks the wrong zero for an f16 maximumf.
        """
        is_free = "numf" in kind or ("imumf" in kind and value.element == "f16")
        return self.apply("arith.addf", value, self.splat(value, "0.0")) if is_free else value

    def kind(self, value: Vector) -> str:
        return self.random.choice(FLOAT_KINDS if value.is_float else INTEGER_KINDS)

    def show(self, value: Vector) -> None:
        if value.is_float:
            value = self.cast("arith.bitcast", self.without_nan(value), f"i{value.width}")
        self.lines.append(f"vector.print {value.name} : {value.type}")


Step = Callable[[Program, Vector], Vector]
STEPS: list[Step] = []


def step(function: Step) -> Step:
    STEPS.append(function)
    return function


@step
def binary(p: Program, v: Vector) -> Vector:
    floats = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
    name = p.random.choice((floats if v.is_float else "addi subi muli andi ori xori maxsi minsi maxui minui").split())
    return p.settled(p.apply(f"arith.{name}", v, p.like(v)), name)


@step
def divide_or_round(p: Program, v: Vector) -> Vector:
    if v.is_float:
        return p.apply(
            p.random.choice(
                [
                    "math.floor",
                    "math.ceil",
                    "math.round",
                    "math.roundeven",
                    "math.trunc",
                    "math.sqrt",
                    "math.absf",
                    "arith.negf",
                ]
            ),
            v,
        )
    if v.width == 1:
        return p.apply("math.ctpop", v)
    divisor = p.like(v)
    for forbidden in (0, -1):
        divisor = p.choose(p.compare("eq", divisor, p.splat(v, forbidden)), p.splat(v, 3), divisor)
    return p.apply(
        "arith." + p.random.choice(["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]),
        v,
        divisor,
    )


def _fusable(p: Program, v: Vector) -> Vector:
    """On x86, MLIR 22 rounds an f16 `vector.fma` twice, which the spec does not allow."""
    return p.cast("arith.extf", v, "f32") if v.element == "f16" else v


@step
def shift_or_fma(p: Program, v: Vector) -> Vector:
    if v.is_float:
        v = _fusable(p, v)
        return p.apply("vector.fma", v, p.like(v), p.like(v))
    if v.width == 1 or p.random.random() < 0.4:
        # MLIR 22 fails to lower some of these on vectors of a higher rank.
        v = p.cast("vector.shape_cast", v, shape=(math.prod(v.shape),))
        return p.apply("math." + p.random.choice(["ctlz", "cttz", "ctpop"]), v)
    count = p.apply("arith.remui", p.like(v), p.splat(v, v.width))
    return p.apply("arith." + p.random.choice(["shli", "shrsi", "shrui"]), v, count)


@step
def select(p: Program, v: Vector) -> Vector:
    floats = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
    predicate = p.random.choice((floats if v.is_float else "eq ne slt sle sgt sge ult ule ugt uge").split())
    return p.choose(p.compare(predicate, v, p.like(v)), v, p.like(v))


@step
def convert(p: Program, v: Vector) -> Vector:
    target = Vector("", v.shape, p.random.choice([name for name in INTEGERS + FLOATS if name != v.element]))
    sign = p.random.choice("su")
    if v.is_float and not target.is_float:
        # Only a number that fits has a defined result.
        fits = p.compare("olt", p.apply("math.absf", v), p.splat(v, "60.0" if target.width > 1 else "0.9"))
        v = p.choose(fits, v if sign == "s" else p.apply("math.absf", v), p.splat(v, "0.5"))
    if v.is_float != target.is_float:
        return p.cast(f"arith.fpto{sign}i" if v.is_float else f"arith.{sign}itofp", v, target.element)
    wider, narrower = ("extf", "truncf") if v.is_float else (f"ext{sign}i", "trunci")
    return p.cast(f"arith.{wider if target.width > v.width else narrower}", v, target.element)


@step
def transpose(p: Program, v: Vector) -> Vector:
    order = p.random.sample(range(len(v.shape)), len(v.shape))
    result = replace(v, shape=tuple(v.shape[axis] for axis in order))
    return p.emit(result, f"vector.transpose {v.name}, {order} : {v.type} to {result.type}")


@step
def reshape(p: Program, v: Vector) -> Vector:
    lanes = math.prod(v.shape)
    if lanes <= 8 and len(v.shape) < 3:
        return p.cast("vector.broadcast", v, shape=(2, *(3 if size == 1 else size for size in v.shape)))
    rows = p.random.choice([size for size in range(1, lanes + 1) if lanes % size == 0])
    return p.cast("vector.shape_cast", v, shape=(rows, lanes // rows))


@step
def bitcast(p: Program, v: Vector) -> Vector:
    bits = v.width * v.shape[-1]
    widths = [width for width in (8, 16, 32, 64) if bits % width == 0 and bits // width <= 16 and v.width >= 8]
    if not widths:
        return transpose(p, v)
    width = p.random.choice(widths)
    return p.cast("vector.bitcast", p.without_nan(v) if v.is_float else v, f"i{width}", (*v.shape[:-1], bits // width))


@step
def slices(p: Program, v: Vector) -> Vector:
    sizes = [p.random.randint(1, size) for size in v.shape]
    first, second = (
        [p.random.randint(0, whole - part) for whole, part in zip(v.shape, sizes, strict=True)] for _ in "ab"
    )
    part, strides = replace(v, shape=tuple(sizes)), f"strides = {[1] * len(sizes)}"
    part = p.emit(
        part,
        f"vector.extract_strided_slice {v.name} {{offsets = {first}, sizes = {sizes}, {strides}}} : {v.type} to"
        f" {part.type}",
    )
    return p.emit(
        v,
        f"vector.insert_strided_slice {part.name}, {p.like(v).name} {{offsets = {second}, {strides}}} :"
        f" {part.type} into {v.type}",
    )


@step
def extract_and_insert(p: Program, v: Vector) -> Vector:
    depth = p.random.randint(1, len(v.shape))
    first, second = ([p.random.randrange(size) for size in v.shape[:depth]] for _ in "ab")
    part = replace(v, shape=v.shape[depth:]).type if depth < len(v.shape) else v.element
    name = p.scalar(f"vector.extract {v.name}{first} : {part} from {v.type}")
    return p.emit(v, f"vector.insert {name}, {v.name}{second} : {part} into {v.type}")


@step
def shuffle(p: Program, v: Vector) -> Vector:
    picks = [p.random.randrange(2 * v.shape[0]) for _ in range(p.random.randint(1, 5))]
    result = replace(v, shape=(len(picks), *v.shape[1:]))
    return p.emit(result, f"vector.shuffle {v.name}, {p.like(v).name} {picks} : {v.type}, {v.type}")


@step
def interleave(p: Program, v: Vector) -> Vector:
    wide = replace(v, shape=(*v.shape[:-1], 2 * v.shape[-1]))
    wide = p.emit(wide, f"vector.interleave {v.name}, {p.like(v).name} : {v.type} -> {wide.type}")
    return slices(p, wide) if math.prod(wide.shape) <= 32 else v


@step
def multi_reduction(p: Program, v: Vector) -> Vector:
    if len(v.shape) == 1:
        kind, start = p.kind(v), p.scalar(f"vector.extract {p.like(v).name}[0] : {v.element} from {v.type}")
        total = p.scalar(f"vector.reduction <{kind}>, {v.name}, {start} : {v.type} into {v.element}")
        return p.settled(p.emit(v, f"vector.broadcast {total} : {v.element} to {v.type}"), kind)
    axes, kind = sorted(p.random.sample(range(len(v.shape)), p.random.randint(1, len(v.shape) - 1))), p.kind(v)
    acc = p.input([size for axis, size in enumerate(v.shape) if axis not in axes], v.element)
    return p.settled(
        p.emit(acc, f"vector.multi_reduction <{kind}>, {v.name}, {acc.name} {axes} : {v.type} to {acc.type}"), kind
    )


@step
def contract(p: Program, v: Vector) -> Vector:
    sizes = {loop: p.random.randint(1, 4) for loop in "mnk"}
    layouts = ["".join(p.random.sample(loops, 2)) for loops in ("mk", "kn", "mn")]
    lhs, rhs, acc = (p.input([sizes[loop] for loop in layout], v.element, small=True) for layout in layouts)
    maps = ", ".join(f"affine_map<(m, n, k) -> ({', '.join(layout)})>" for layout in layouts)
    traits = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'
    return p.emit(
        acc, f"vector.contract {traits} {lhs.name}, {rhs.name}, {acc.name} : {lhs.type}, {rhs.type} into {acc.type}"
    )


@step
def outerproduct(p: Program, v: Vector) -> Vector:
    v = _fusable(p, v)
    acc = p.cast("vector.shape_cast", v, shape=(math.prod(v.shape[:-1]), v.shape[-1]))
    lhs, rhs, kind = p.input(acc.shape[:1], v.element), p.input(acc.shape[1:], v.element), p.kind(v)
    text = (
        f"vector.outerproduct {lhs.name}, {rhs.name}, {acc.name} {{kind = #vector.kind<{kind}>}} : {lhs.type},"
        f" {rhs.type}"
    )
    return p.settled(p.emit(acc, text), kind)


def _stored(p: Program, v: Vector) -> tuple[str, str, list[str]]:
    """A buffer that holds the vector, its type, and random indices into it."""
    type_ = v.type.replace("vector", "memref")
    buffer, zeros = (
        p.scalar(f"memref.alloca() : {type_}"),
        ", ".join([p.scalar("arith.constant 0 : index")] * len(v.shape)),
    )
    p.lines.append(f"vector.transfer_write {v.name}, {buffer}[{zeros}] : {v.type}, {type_}")
    return buffer, type_, [p.scalar(f"arith.constant {p.random.randrange(size)} : index") for size in v.shape]


@step
def transfer(p: Program, v: Vector) -> Vector:
    if v.width < 8:
        return convert(p, v)
    buffer, type_, indices = _stored(p, v)
    axes = p.random.sample(range(len(v.shape)), p.random.randint(1, len(v.shape)))
    sizes = {axis: p.random.randint(1, 4) for axis in axes}
    result, mask = replace(v, shape=tuple(sizes.values())), p.input([sizes[axis] for axis in sorted(axes)], "i1")
    layout = (
        f"affine_map<({', '.join(f'd{axis}' for axis in range(len(v.shape)))}) ->"
        f" ({', '.join(f'd{axis}' for axis in axes)})>"
    )
    padding = p.scalar(f"arith.constant {'7.0' if v.is_float else 7} : {v.element}")
    place = f"{buffer}[{', '.join(indices)}]"
    # MLIR 22 mixes up the dimensions of a mask when the map leaves out an inner dimension of the memref.
    masking = f", {mask.name}" if min(axes) == len(v.shape) - len(axes) else ""
    if p.random.random() < 0.5:
        p.lines.append(
            f"vector.transfer_write {p.like(result).name}, {place}{masking} {{permutation_map = {layout}}} :"
            f" {result.type}, {type_}"
        )
        return p.emit(v, f"vector.transfer_read {place}, {padding} : {type_}, {v.type}")
    return p.emit(
        result,
        f"vector.transfer_read {place}, {padding}{masking} {{permutation_map = {layout}}} : {type_}, {result.type}",
    )


@step
def masked_access(p: Program, v: Vector) -> Vector:
    if v.width < 8 or math.prod(v.shape) > 32:
        return convert(p, v)
    v = p.cast("vector.shape_cast", v, shape=(math.prod(v.shape),))
    buffer, type_, _ = _stored(p, v)
    place, mask = f"{buffer}[{p.scalar('arith.constant 0 : index')}]", p.like(v, "i1")
    store, load = (
        p.random.choice(["maskedstore", "compressstore"]),
        p.random.choice(["maskedload", "expandload", "gather"]),
    )
    p.lines.append(f"vector.{store} {place}, {p.like(mask).name}, {p.like(v).name} : {type_}, {mask.type}, {v.type}")
    if load == "gather":
        offsets = p.like(v, "i32")
        offsets = p.apply("arith.remui", offsets, p.splat(offsets, v.shape[0]))
        place, type_ = f"{place}[{offsets.name}]", f"{type_}, {offsets.type}"
    return p.emit(
        v, f"vector.{load} {place}, {mask.name}, {p.like(v).name} : {type_}, {mask.type}, {v.type} into {v.type}"
    )


@step
def loop(p: Program, v: Vector) -> Vector:
    low, high, stride = (
        p.scalar(f"arith.constant {p.random.randint(*span)} : index") for span in ((-2, 2), (-1, 6), (1, 3))
    )
    term, op = p.like(v), "addf" if v.is_float else "muli"
    body = f"%next = arith.{op} %carried, {term.name} : {v.type}\n    scf.yield %next : {v.type}"
    return p.emit(
        v, f"scf.for %i = {low} to {high} step {stride} iter_args(%carried = {v.name}) -> {v.type} {{\n    {body}\n  }}"
    )
