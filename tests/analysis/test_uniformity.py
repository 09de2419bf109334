"""Which values are divergent: by hand, and against LLVM's analysis on random control flow."""

import random
import shutil

import pytest

from mlirvec.amdgpu.targets import DEFAULT_TARGET
from mlirvec.analysis.uniformity import divergence
from mlirvec.preview.build import select_functions
from tests.support import read
from tests.support.uniformity_oracle import divergence_pairs

GLOBAL = "memref<64xindex, #gpu.address_space<global>>"
HELPERS = """
func.func @first(%a: index, %b: index) -> index { return %a : index }
func.func @lane() -> index {
  %lane = gpu.lane_id
  return %lane : index
}
func.func private @unknown() -> index
"""


def kernel(body):
    return f"""func.func @k(%n: index, %flag: i1, %m: {GLOBAL}) attributes {{gpu.kernel}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tid = gpu.thread_id x
  %odd = arith.cmpi ult, %tid, %n : index
  {body}
  return
}}{HELPERS}"""


# A name that starts with %d is divergent, and one with %u is uniform.
BODIES = {
    "data": "%u = gpu.block_id x\n%u2 = arith.muli %u, %n : index\n%d = arith.addi %u2, %tid : index",
    "loads": f"%u = memref.load %m[%n] : {GLOBAL}\n%d = memref.load %m[%tid] : {GLOBAL}",
    "atomic": "%b = memref.alloc() : memref<i32, 3>\n%one = arith.constant 1 : i32\n%d = memref.atomic_rmw addi %one, %b[] : (i32, memref<i32, 3>) -> i32",
    "choice": """%d, %u = scf.if %odd -> (index, index) {
      %u2 = arith.addi %n, %c1 : index
      scf.yield %u2, %n : index, index
    } else { scf.yield %c0, %n : index, index }
    %u3 = scf.if %flag -> index { scf.yield %c0 : index } else { scf.yield %c1 : index }""",
    "trips differ": """%d = scf.for %u = %c0 to %tid step %c1 iter_args(%u2 = %c0) -> index {
      %u3 = arith.addi %u2, %u : index
      scf.yield %u3 : index
    }""",
    "carried": """%d, %u = scf.for %u2 = %c0 to %n step %c1 iter_args(%d2 = %c0, %u3 = %c0) -> (index, index) {
      scf.yield %tid, %u2 : index, index
    }""",
    "branches": """cf.cond_br %odd, ^a, ^b(%c0, %n : index, index)
    ^a:
      cf.br ^b(%c1, %n : index, index)
    ^b(%d: index, %u: index):""",
    "private": """%u = memref.alloca() : memref<index>
    %d = memref.alloca() : memref<index>
    memref.store %n, %u[] : memref<index>
    scf.if %odd { memref.store %n, %d[] : memref<index> }
    %u2 = memref.load %u[] : memref<index>
    %d2 = memref.load %d[] : memref<index>""",
    "calls": """%u = func.call @first(%n, %tid) : (index, index) -> index
    %d = func.call @first(%tid, %n) : (index, index) -> index
    %d2 = func.call @lane() : () -> index
    %d3 = func.call @unknown() : () -> index
    %d4 = "my.op"(%n) : (index) -> index""",
    "across lanes": """%d = arith.index_cast %tid : index to i32
    %u = gpu.subgroup_reduce add %d : (i32) -> i32
    %d2 = gpu.subgroup_reduce add %d cluster(size = 4) : (i32) -> i32
    %u2 = gpu.subgroup_broadcast %d, first_active_lane : i32
    %d3, %d4 = gpu.shuffle xor %d, %u, %u2 : i32
    %u3 = gpu.subgroup_id : index""",
}


@pytest.mark.parametrize("name", BODIES)
def test_by_hand(name):
    program = read(kernel(BODIES[name]))
    assert not [found.message for found in program.diagnostics() if found.severity == "error"]
    found = divergence(*select_functions(program, "k")[0], is_kernel=True)
    marked = {value.name: origin is not None for value, origin in found.items() if value.name[1] in "du"}
    assert marked and marked == {name: name[1] == "d" for name in marked}


def test_a_broken_callee():
    text = kernel("%d = func.call @lane() : () -> index").replace(
        "%lane = gpu.lane_id", '%lane = "scf.for"() ({}) : () -> index'
    )
    found = divergence(*select_functions(read(text), "k")[0], is_kernel=True)
    assert [origin.what for value, origin in found.items() if value.name == "%d"] == ["scf.for, which is not followed"]


def test_the_arguments_of_a_device_function_are_divergent():
    assert all(divergence(*select_functions(read(HELPERS), "first")[0], is_kernel=False).values())


class RandomKernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def define(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def pick(self, values):
        return "%tid" if self.random.random() < 0.12 else self.random.choice(values[-4:])

    def add(self, values):
        return self.define(f"arith.addi {values[-1]}, {self.pick(values)} : index")

    def test(self, values):
        return self.define(f"arith.cmpi ult, {self.pick(values)}, {self.pick(values)} : index")

    def region(self, values, depth, end="scf.yield {} : index }}"):
        values = self.statements(values, depth)
        self.lines.append(end.format(self.add(values), self.test(values)))

    def statements(self, values, depth):
        values = list(values)
        for _ in range(2):
            kind, inner = (
                self.random.choice(["add", "if", "for", "while"]) if depth else "add",
                [self.name(), self.name()],
            )
            if kind == "add":
                result = self.add([*values, "%n"])
            elif kind == "if":
                result = self.define(f"scf.if {self.test(values)} -> index {{")
                self.region(values, depth - 1, "scf.yield {} : index }} else {{")
                self.region(values, depth - 1)
            elif kind == "for":
                bounds = f"{self.pick(values)} to {self.pick(values)} step %c1"
                result = self.define(
                    f"scf.for {inner[0]} = {bounds} iter_args({inner[1]} = {self.pick(values)}) -> index {{"
                )
                self.region(values + inner, depth - 1)
            else:
                result = self.define(f"scf.while ({inner[0]} = {self.pick(values)}) : (index) -> index {{")
                self.region([*values, inner[0]], depth - 1, "scf.condition({1}) {0} : index }} do {{")
                self.lines.append(f"^body({inner[1]}: index):")
                self.region([*values, inner[1]], depth - 1)
            values.append(self.add([*values, result]))
        return values

    def structured(self):
        self.statements(["%n"], 2)
        return "\n".join(self.lines)

    def branching(self, blocks=6):
        """Blocks go on to the next, and may skip ahead or go back to the first, so each loop has one entry."""
        self.lines.append("cf.br ^b0(%n : index)")
        shared = ["%n"]
        for number in range(blocks):
            self.lines.append(f"^b{number}({(argument := self.name())}: index):")
            values = [*shared, argument]
            values.append(self.add(values))
            shared = shared if number else values
            if number < blocks - 1:
                other = self.random.choice([0, *range(number + 2, blocks), blocks - 1 if number < blocks - 2 else 0])
                condition, passed = self.test(values), self.add(values)
                self.lines.append(
                    f"cf.cond_br {condition}, ^b{number + 1}({values[-1]} : index), ^b{other}({passed} : index)"
                )
        return "\n".join(self.lines)


@pytest.mark.skipif(not shutil.which("opt-22"), reason="needs opt-22")
@pytest.mark.parametrize("form", ["structured", "branching"])
def test_against_llvm(form):
    seen = set()
    for seed in range(25):
        text = kernel(getattr(RandomKernel(seed), form)())
        program = read(text)
        pairs = divergence_pairs(program, *select_functions(program, "k")[0], DEFAULT_TARGET)
        assert len(pairs) > 5 and [pair for pair in pairs if pair[1] != pair[2]] == [], (seed, text)
        seen |= {theirs for _, _, theirs in pairs}
    assert seen == {True, False}
