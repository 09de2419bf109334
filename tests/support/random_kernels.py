"""Random kernels, each with a model that says by the definition which of its lines race."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

WAVE = 32
BYTES = 1024
_SPACES = {"lds": ", #gpu.address_space<workgroup>", "out": ""}
_BARRIERS = {
    "gpu.barrier": ("lds", "out"),
    "amdgpu.lds_barrier": ("lds",),
    "gpu.barrier memfence [#gpu.address_space<global>]": ("out",),
}


@dataclass(frozen=True)
class Formula:
    """`(a * thread + b * block + c * trip + d) mod m`."""

    a: int
    b: int
    c: int
    d: int
    m: int

    def of(self, thread, block, trip):
        return (self.a * thread + self.b * block + self.c * trip + self.d) % self.m

    def text(self, trip):
        terms = f"(t * {self.a} + b * {self.b} + i * {self.c} + {self.d}) mod {self.m}"
        return f"affine.apply affine_map<(t, b, i) -> ({terms})>(%t, %b, {trip})"


@dataclass
class Statement:
    kind: str
    """`load`, `store`, `atomic`, `if`, `for`, `while`, or a barrier."""
    place: Formula | None = None
    """Of an access, the index; of an `if`, what must be 0; of a loop, the number of trips."""
    value: Formula | None = None
    space: str = ""
    width: int = 0
    bodies: list = field(default_factory=list)
    line: int = 0


class Kernel:
    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        self.blocks, self.threads = chance.choice([1, 1, 2, 3]), chance.choice([8, 40, 64, 70])
        self._statements = self._body(0, True)
        self._lines, self._names = [], 0
        self._write()
        self.text = "\n".join(self._lines)

    def _access(self):
        chance = self._chance
        kind, space = chance.choice(["load", "load", "store", "store", "atomic"]), chance.choice(["lds", "lds", "out"])
        width = chance.choice([4, 4, 4, 2, 1])
        own = 4 // width
        place = Formula(
            chance.choice([own] * 6 + [0, 1]), chance.choice([70 * own] * 5 + [0]) * (space == "out"),
            chance.choice([0, 0, 0, 1]), chance.choice([0] * 5 + [1, 32, 100]), BYTES // width,
        )  # fmt: skip
        value = Formula(*(chance.choice([0, 0, 1]) for _ in range(3)), chance.choice([1, 1, 2]), 100)
        return Statement(kind, place, value, space, width)

    def _body(self, depth, is_whole):
        chance, statements = self._chance, []
        for _ in range(chance.randint(1, 3 if depth else 5)):
            kind = chance.choice(["access"] * 3 + ["barrier"] * 2 * is_whole + ["if", "for", "while"] * (depth < 2))
            if kind in ("access", "barrier"):
                statements.append(self._access() if kind == "access" else Statement(chance.choice(list(_BARRIERS))))
                continue
            by_thread = chance.choice([0, 1, 3])
            test = Formula(
                by_thread,
                chance.randint(0, 1),
                chance.randint(0, 1),
                chance.randint(0, 3),
                chance.choice([2, 3, 4] + [50] * (kind == "if")),
            )
            bodies = [self._body(depth + 1, is_whole and not by_thread) for _ in range(2 if kind == "if" else 1)]
            statements.append(Statement(kind, test, bodies=bodies))
        return statements

    def _define(self, op):
        self._names += 1
        self._lines.append(f"%v{self._names} = {op}")
        return f"%v{self._names}"

    def _write(self):
        whole = {name: f"memref<{BYTES}xi8{space}>" for name, space in _SPACES.items()}
        self._lines += [f"func.func @main(%out: {whole['out']}) {{"]
        self._lines += [f"%c{n} = arith.constant {n} : index" for n in {0, 1, self.blocks, self.threads}]
        self._lines += [
            f"gpu.launch blocks(%b, %by, %bz) in (%gx = %c{self.blocks}, %gy = %c1, %gz = %c1)"
            f" threads(%t, %ty, %tz) in (%sx = %c{self.threads}, %sy = %c1, %sz = %c1) workgroup(%lds: {whole['lds']}) {{"
        ]
        for name in _SPACES:
            for width in (1, 2, 4):
                self._lines += [f"%{name}{width} = memref.view %{name}[%c0][] : {whole[name]} to {_view(name, width)}"]
        self._write_body(self._statements, "%c0")
        self._lines += ["gpu.terminator", "}", "return", "}"]

    def _write_body(self, statements, trip):
        lines = self._lines
        for each in statements:
            place = each.place and self._define(each.place.text(trip))
            if each.kind == "if":
                lines.append(f"scf.if {self._define(f'arith.cmpi eq, {place}, %c0 : index')} {{")
                self._write_body(each.bodies[0], trip)
                lines.append("} else {")
                self._write_body(each.bodies[1], trip)
                lines.append("}")
            elif each.kind == "for":
                lines.append(f"scf.for {place}i = %c0 to {place} step %c1 {{")
                self._write_body(each.bodies[0], f"{place}i")
                lines.append("}")
            elif each.kind == "while":
                lines.append(f"{place}r = scf.while ({place}j = %c0) : (index) -> index {{")
                lines.append(
                    f"scf.condition({self._define(f'arith.cmpi ult, {place}j, {place} : index')}) {place}j : index"
                )
                lines.extend(["} do {", f"^bb0({place}i: index):"])
                self._write_body(each.bodies[0], f"{place}i")
                lines.append(f"scf.yield {self._define(f'arith.addi {place}i, %c1 : index')} : index")
                lines.append("}")
            elif each.space:
                self._write_access(each, f"%{each.space}{each.width}[{place}]", trip)
            else:
                lines.append(each.kind)

    def _write_access(self, access, where, trip):
        view, element = _view(access.space, access.width), f"i{8 * access.width}"
        value = self._define(f"arith.index_cast {self._define(access.value.text(trip))} : index to {element}")
        if access.kind == "store":
            self._lines.append(f"memref.store {value}, {where} : {view}")
        elif access.kind == "load":
            self._define(f"memref.load {where} : {view}")
        else:
            self._define(f"memref.atomic_rmw ori {value}, {where} : ({element}, {view}) -> {element}")
        access.line = len(self._lines)

    def _accesses(self, statements, thread, block, trips, barriers):
        """Those of one thread, each with its trips and the barriers passed so far on its memory."""
        trip = trips[-1] if trips else 0
        for each in statements:
            place = each.place and each.place.of(thread, block, trip)
            if each.kind == "if":
                yield from self._accesses(each.bodies[place != 0], thread, block, trips, barriers)
            elif each.bodies:
                for number in range(place):
                    yield from self._accesses(each.bodies[0], thread, block, (*trips, number), barriers)
            elif each.space:
                octets = each.value.of(thread, block, trip).to_bytes(each.width, "little")
                for byte, octet in enumerate(octets, place * each.width):
                    yield each, byte, octet, trips, barriers[each.space]
            else:
                for space in _BARRIERS[each.kind]:
                    barriers[space] += 1

    def _by_byte(self):
        found = defaultdict(list)
        for block in range(self.blocks):
            for thread in range(self.threads):
                for op, byte, *rest in self._accesses(self._statements, thread, block, (), defaultdict(int)):
                    found[op.space, block * (op.space == "lds"), byte].append((op, block, thread, *rest))
        return found

    def racing_lines(self):
        """Each pair both ways round."""
        lines = set()
        for accesses in self._by_byte().values():
            for first, second in combinations(accesses, 2):
                if (first[0].line, second[0].line) not in lines and _race(first, second):
                    lines |= {(first[0].line, second[0].line), (second[0].line, first[0].line)}
        return lines


def _view(space, width):
    return f"memref<{BYTES // width}xi{8 * width}{_SPACES[space]}>"


def _race(first, second):
    (op, block, thread, value, trips, phase), (op2, block2, thread2, value2, trips2, phase2) = first, second
    kinds = {op.kind, op2.kind}
    if (
        (block, thread) == (block2, thread2)
        or kinds in ({"load"}, {"atomic"})
        or (kinds == {"store"} and value == value2)
    ):
        return False
    if block != block2:
        return True
    return phase == phase2 and (thread // WAVE != thread2 // WAVE or (op is op2 and trips == trips2))
