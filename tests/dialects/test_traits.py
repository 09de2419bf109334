"""The default of a row is the safe one, and what a row claims goes with its signature."""

import pytest

from mlirvec.analysis.uniformity import divergence
from mlirvec.dialects import ROWS
from mlirvec.dialects.foreign import listed_rows
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait
from tests.support import read

KERNEL = """func.func @k(%n: index) attributes {gpu.kernel} {
  %sum = index.add %n, %n
  return
}"""


def rows_with(trait):
    found = [row for row in listed_rows(ROWS) if trait in row.traits]
    assert found
    return found


@pytest.mark.parametrize("row", [None, Row("new.op", "")], ids=["no row", "no traits"])
def test_an_op_that_says_nothing_has_effects(row):
    op = Operation("new.op", row, (0, 0), (0, 0))
    assert op.may_read and op.may_write
    assert not any(map(op.has_trait, Trait))


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [("arith.addi", False, False), ("memref.load", True, False), ("memref.store", False, True),
     ("memref.atomic_rmw", True, True), ("func.call", True, True)],
)  # fmt: skip
def test_declared_effects(name, reads, writes):
    op = Operation(name, ROWS[name], (0, 0), (0, 0))
    assert (op.may_read, op.may_write) == (reads, writes)


@pytest.mark.parametrize(("traits", "diverges"), [(Trait.NONE, True), (Trait.PURE, True), (Trait.UNIFORM, False)])
def test_an_op_diverges_unless_it_says_otherwise(traits, diverges):
    chunk = read(KERNEL).chunks[0]
    function = next(op for op in chunk.definitions if op.has_trait(Trait.FUNCTION))
    op = next(function.children())
    op.row = Row("new.op", "", op.row.signature, traits=traits)
    assert bool(divergence(chunk, function, is_kernel=True)[op.results[0]]) == diverges


def test_elementwise_ops_take_and_give_single_values():
    for row in rows_with(Trait.ELEMENTWISE):
        assert row.operands and row.results and not row.bodies and not row.terminator, row.name
        assert not any(group.arity for group in row.groups.values()), row.name
        # A result of the operand's element type would be a reduction or an extraction.
        assert all(group.relation != "element(" for group in row.results), row.name


def test_ops_that_move_lanes_have_a_vector_on_one_side():
    for row in rows_with(Trait.MOVES_LANES):
        assert row.operands and row.results and not row.bodies, row.name
        assert any("vector" in group.constraint.description for group in row.groups.values()), row.name
        assert Trait.ELEMENTWISE not in row.traits, row.name


@pytest.mark.parametrize(
    ("trait", "groups"),
    [
        (Trait.COUNTED, {"lower", "upper"}), (Trait.DIVIDES, {"rhs"}), (Trait.SHIFTS, {"lhs", "rhs"}),
        (Trait.ELEMENT_ACCESS, {"indices"}), (Trait.BOX_ACCESS, {"base", "indices", "vector"}),
        (Trait.VECTOR_ACCESS, {"base", "indices", "vector"}), (Trait.ALLOCATES, {"result"}),
    ],
)  # fmt: skip
def test_a_row_has_the_groups_that_its_trait_speaks_of(trait, groups):
    assert [row.name for row in rows_with(trait) if not groups <= set(row.groups)] == []


def test_a_pure_op_declares_no_effect():
    effects = Trait.READS | Trait.WRITES | Trait.FREES | Trait.ALLOCATES
    assert [row.name for row in rows_with(Trait.PURE) if row.traits & effects or row.bodies] == []


def test_the_choices_of_an_enumeration_are_on_its_row():
    assert [entry.choices for entry in ROWS["gpu.thread_id"].properties] == [("x", "y", "z"), ()]
