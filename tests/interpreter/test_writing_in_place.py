"""A loop that writes to a tensor does not copy it in each trip, and nobody can tell."""

import copy
import random

import numpy as np
import pytest

from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.entry import find_entries, run
from mlirvec.interpreter.launch.varying import Stacked
from mlirvec.interpreter.ops.vector.shapes import replaced
from mlirvec.ir.operations import Operation
from mlirvec.numerics import versions
from mlirvec.numerics.causes import Cause
from mlirvec.numerics.lanes import Lanes, all_poison, move, reshaped
from mlirvec.numerics.versions import Flat, part_of, with_part
from tests.support import read

CAUSES = [Cause("made", Operation("made", None, (at, at), (at, at))) for at in range(3)]


def described(value):
    """Each lane's number, or else its cause and its defined bits."""
    if value.poison is None:
        return value.dtype, np.asarray(value.data).tolist()
    known = 0 if value.known is None else value.known
    names = np.vectorize(lambda cause, bits: f"{cause.op and cause.op.span} {bits}", [object])
    return value.dtype, np.where(value.poison, names(np.array(value.cause), known), value.data).tolist()


def random_lanes(chance, shape, dtype):
    data = np.array(chance.integers(-99, 99, shape), dtype)
    causes = CAUSES[chance.integers(3)] if chance.random() < 0.7 else np.array(chance.choice(CAUSES, shape), object)
    known = data if dtype == np.int8 and chance.random() < 0.2 else None
    return Lanes(data, np.array(chance.random(shape) < chance.choice([0, 0, 0.5, 1])), causes, known)


@pytest.mark.parametrize("seed", range(40))
def test_each_version_is_what_a_copy_would_be(seed, monkeypatch):
    monkeypatch.setattr(versions, "_LANES_FOR_A_PART", 1)
    chance, dtype, shape = np.random.default_rng(seed), [np.int8, np.float32, object][seed % 3], (8, 9)
    empty = all_poison(shape, np.dtype(dtype))
    first = random_lanes(chance, shape, dtype) if seed % 2 else Lanes(empty.data, empty.poison, CAUSES[0])
    pairs, reads = [(first, first)], []
    for _ in range(40):
        ours, copied = pairs[-1 if chance.random() < 0.85 else chance.integers(len(pairs))]
        row, column, numbers = *map(int, chance.integers(7, size=2)), chance.integers(72, size=(2, 2))
        scattered = np.unravel_index(numbers, shape)
        index = [(row, column), (row, slice(column, column + 3)), scattered][chance.integers(3)]
        place = Flat(numbers) if index is scattered and chance.random() < 0.5 else index
        reads.append((part_of(ours, place), move(lambda data, index=index: data[index], copied)))
        if chance.random() < 0.1:
            reads.append((reshaped(ours, [72]), reshaped(copied, [72])))
        part = random_lanes(chance, np.empty(shape)[index].shape, dtype)
        pairs.append((with_part(ours, place, part), replaced(copied, index, part)))
    assert len({id(ours.draft) for ours, _ in pairs[1:]}) < 30
    for ours, copied in [*reads, (copy.deepcopy(pairs[-1][0]), pairs[-1][1]), *pairs]:
        assert described(ours) == described(copied)


# Each gives %NEW from %OLD, and may use the index %k.
WRITES = {
    "insert": "%NEW = tensor.insert %x into %OLD[%k] : !t",
    "slice": "%NEW = tensor.insert_slice %s into %OLD[%k] [2] [1] : tensor<2xi32> into !t",
    "transfer": "%NEW = vector.transfer_write %v, %OLD[%k] : vector<2xi32>, !t",
    "masked": "%NEW = vector.transfer_write %v, %OLD[%k], %m : vector<2xi32>, !t",
    "in a mask": "%NEW = vector.mask %m { vector.transfer_write %v, %OLD[%k] : vector<2xi32>, !t } : vector<2xi1> -> !t",
    "vector scatter": "%NEW = vector.scatter %OLD[%k] [%steps], %m, %v : !t, vector<2xindex>, vector<2xi1>, vector<2xi32> -> !t",
    "element update": """%NEW_e = tensor.extract %OLD[%k] : !t
        %NEW_f = arith.addi %NEW_e, %x : i32
        %NEW = tensor.insert %NEW_f into %OLD[%k] : !t""",
    "tile update": """%NEW_e = tensor.extract_slice %OLD[%k] [2] [1] : !t to tensor<2xi32>
        %NEW_f = linalg.copy ins(%s : tensor<2xi32>) outs(%NEW_e : tensor<2xi32>) -> tensor<2xi32>
        %NEW = tensor.insert_slice %NEW_f into %OLD[%k] [2] [1] : tensor<2xi32> into !t""",
    "vector update": """%NEW_e = vector.transfer_read %OLD[%k], %x, %m : !t, vector<2xi32>
        %NEW_f = arith.addi %NEW_e, %v : vector<2xi32>
        %NEW = vector.transfer_write %NEW_f, %OLD[%k] : vector<2xi32>, !t""",
    "by its size": """%NEW_c = tensor.cast %OLD : !t to tensor<?xi32>
        %NEW_n = tensor.dim %NEW_c, %c0 : tensor<?xi32>
        %NEW_i = arith.remui %k, %NEW_n : index
        %NEW = tensor.insert %x into %OLD[%NEW_i] : !t""",
    "if": """%NEW = scf.if %true -> !t {
        %u = tensor.insert %x into %OLD[%k] : !t
        scf.yield %u : !t } else { scf.yield %OLD : !t }""",
    "for": """%NEW = scf.for %j = %c0 to %c2 step %c1 iter_args(%inner = %OLD) -> !t {
        %at = arith.addi %k, %j : index
        %u = tensor.insert %x into %inner[%at] : !t
        scf.yield %u : !t }""",
    "while": """%NEW, %NEW_j = scf.while (%inner = %OLD, %j = %c0) : (!t, index) -> (!t, index) {
        %more = arith.cmpi ult, %j, %c1 : index
        scf.condition(%more) %inner, %j : !t, index
        } do { ^body(%inner: !t, %j: index):
        %u = tensor.insert %x into %inner[%k] : !t
        scf.yield %u, %c1 : !t, index }""",
    "call": "%NEW = func.call @put(%OLD, %k, %x) : (!t, index, i32) -> !t",
}  # fmt: skip
# In a launch, each thread runs these on its own.
LONE_WRITES = {
    "scatter": """%NEW_i = tensor.from_elements %k : tensor<1x1xindex>
        %NEW_s = tensor.splat %x : tensor<1xi32>
        %NEW = tensor.scatter %NEW_s into %OLD[%NEW_i] scatter_dims([0]) unique : (tensor<1xi32>, !t, tensor<1x1xindex>) -> !t""",
    "forall": """%NEW = scf.forall (%j) in (1) shared_outs(%inner = %OLD) -> !t {
        scf.forall.in_parallel { tensor.parallel_insert_slice %s into %inner[%k] [2] [1] : tensor<2xi32> into !t } }""",
}  # fmt: skip
ALL_WRITES = WRITES | LONE_WRITES


def program(writes, size, trips, is_launched):
    """`writes` has the text of each write, and the number of the version that it changes."""
    lines = [text.replace("NEW", f"t{at + 1}").replace("OLD", f"t{old}") for at, (text, old) in enumerate(writes)]
    body = f"""%c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %n = arith.constant {trips} : index
        %true = arith.constant true
        %m = arith.constant dense<[true, false]> : vector<2xi1>
        %steps = vector.step : vector<2xindex>
        %empty = tensor.empty() : !t
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%t0 = %empty) -> !t {{
        %k = arith.addi %i, {"%tx" if is_launched else "%c0"} : index
        %x = arith.index_cast %k : index to i32
        %v = vector.broadcast %x : i32 to vector<2xi32>
        %s = tensor.splat %x : tensor<2xi32>
        {chr(10).join(lines)}
        scf.yield %t{len(writes)} : !t }}"""
    if is_launched:
        body = f"""%c3 = arith.constant 3 : index
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {{\n{body}\ngpu.terminator }}"""
    return f"""!t = tensor<{size}xi32>
        func.func @put(%t: !t, %k: index, %x: i32) -> !t {{
        %u = tensor.insert %x into %t[%k] : !t
        return %u : !t }}
        func.func @main() {{\n%c1 = arith.constant 1 : index\n{body}\nreturn }}"""


class Keeper(Listener):
    """Holds on to every result, as the debugger and the hints do, and looks at none while the program runs."""

    def __init__(self):
        self.values = []

    def wrap_step(self, op, step):
        def keeping(frame):
            outcome = step(frame)
            self.values += [frame[result] for result in op.results]
            return outcome

        return keeping


def values_of(text):
    checked = read(text)
    assert not [each.message for each in checked.diagnostics() if each.severity == "error"]
    run(find_entries(checked, "main")[0].start(RunSettings(), print, [keeper := Keeper()]), [])
    return [each.lanes if isinstance(each, Stacked) else each for each in keeper.values]


@pytest.mark.parametrize("seed", range(30))
def test_a_listener_that_keeps_values_sees_those_of_a_run_that_copies(seed, monkeypatch):
    chance = random.Random(seed)
    writes = [(chance.choice([*ALL_WRITES.values()]), chance.choice([at, at, at, at // 2])) for at in range(4)]
    text = program(writes, 32, 4, is_launched=seed % 2)
    copied = values_of(text)
    assert all(type(each) is Lanes for each in copied)
    monkeypatch.setattr(versions, "_LANES_FOR_A_PART", 1)
    in_place = values_of(text)
    assert any(type(each) is not Lanes for each in in_place)
    assert list(map(described, in_place)) == list(map(described, copied))


@pytest.mark.parametrize(
    ("name", "is_launched"), [*((name, False) for name in ALL_WRITES), *((name, True) for name in WRITES)]
)
def test_a_loop_copies_its_tensor_once(name, is_launched):
    values = values_of(program([(ALL_WRITES[name], 0)], 100_000, 20, is_launched))
    _, *written = (each for each in values if each.shape[-1:] == (100_000,))
    drafts = [each.draft for each in written if type(each) is not Lanes]
    # The first trip may pass on the empty tensor.
    assert len(drafts) >= max(len(written) - 2, 20)
    assert len(set(drafts)) == 1
