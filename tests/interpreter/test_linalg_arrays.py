"""The body of a structured op on whole arrays, against the same body at one point after another."""

import random

import numpy as np
import pytest

from mlirvec.interpreter import MlirError, loads
from mlirvec.interpreter.ops.linalg import arrays, structured

COMBINERS = {
    "f32": "addf mulf maximumf minnumf subf divf",
    "bf16": "addf mulf maxnumf subf",
    "i8": "addi muli maxui minsi xori andi subi divsi shli",
}
SIZES = {"i": 3, "j": 4, "k": 5}


def program(chance):
    """A text and its arguments. Operands may be one buffer, lack some elements, or be too small for their map."""
    element = chance.choice(list(COMBINERS))
    output = chance.sample("ijk", chance.randrange(4))
    maps = [list("ijk"), chance.choice([output, ["k", "i"], ["i + j"], ["j floordiv 2", "0"], []]), output]
    shapes = [[SIZES.get(entry) or chance.choice([5, 6, 6, 6]) for entry in each] for each in maps]
    types = [f"memref<{''.join(f'{size}x' for size in shape)}{element}>" for shape in shapes]
    second = "%c" if types[1] == types[2] and chance.random() < 0.5 else "%b"
    cast = f"arith.index_cast %n : index to {element}" if element == "i8" else f"arith.sitofp %w : i32 to {element}"
    names, lines = ["%x", "%y", "%outer", "%position"], []
    for number in range(chance.randrange(4)):
        lhs, rhs = chance.choices(names + ["%old"] * (chance.random() < 0.2), k=2)
        lines.append(f"%t{number} = arith.{chance.choice(COMBINERS[element].split())} {lhs}, {rhs} : {element}")
        names.append(f"%t{number}")
    operands = ", ".join(chance.sample(["%old", names[-1] if lines else "%x"], 2))
    indexing = ", ".join(f"affine_map<(i, j, k) -> ({', '.join(each)})>" for each in maps)
    text = f"""func.func @main(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}, %outer: {element}) -> {types[2]} {{
      linalg.generic {{indexing_maps = [{indexing}], iterator_types = ["parallel", "parallel", "parallel"]}}
          ins(%a, {second} : {types[0]}, {types[1]}) outs(%c : {types[2]}) {{
      ^bb0(%x: {element}, %y: {element}, %old: {element}):
        %n = linalg.index {chance.randrange(3)} : index
        %w = arith.index_cast %n : index to i32
        %position = {cast}
        {chr(10).join(lines)}
        %new = arith.{chance.choice(COMBINERS[element].split())} {operands} : {element}
        linalg.yield %new : {element}
      }}
      return %c : {types[2]}
    }}"""
    numbers = np.random.default_rng(chance.randrange(1000))
    draw = (lambda shape: numbers.integers(1, 7, shape)) if element == "i8" else numbers.standard_normal
    arguments = [np.array(draw(shape)) for shape in [*shapes, []]]
    if element != "i8" and chance.random() < 0.3:
        arguments[0].flat[[7, 8]] = np.nan, -np.nan
    if chance.random() < 0.2:
        arguments[0] = np.ma.masked_array(arguments[0], numbers.random(shapes[0]) < 0.05)
    return text, arguments


def outcome(text, arguments):
    try:
        result = loads(text).call("main", *(each.copy() for each in arguments))
    except MlirError as error:
        return str(error)
    return np.ma.filled(result, 0).tobytes(), np.ma.getmaskarray(result).tolist()


@pytest.mark.parametrize("most_points", [arrays._MOST_POINTS, 20])
def test_arrays_give_the_bits_the_poison_and_the_faults_of_the_loops(monkeypatch, most_points):
    monkeypatch.setattr(arrays, "_MOST_POINTS", most_points)
    monkeypatch.setattr(arrays, "_FEW_POINTS", 2)
    chance, taken = random.Random(most_points), []
    for _ in range(100):
        text, arguments = program(chance)
        monkeypatch.setattr(structured, "run_on_arrays", lambda *given: False)
        expected = outcome(text, arguments)
        monkeypatch.setattr(
            structured, "run_on_arrays", lambda *given: taken.append(arrays.run_on_arrays(*given)) or taken[-1]
        )
        assert outcome(text, arguments) == expected, text
    assert 70 < sum(taken) < len(taken) == 100


def test_a_large_reduction_takes_few_steps():
    text = """func.func @main(%a: tensor<?xi32>, %zero: tensor<i32>) -> tensor<i32> {
      %sum = linalg.reduce ins(%a : tensor<?xi32>) outs(%zero : tensor<i32>) dimensions = [0] (%x: i32, %total: i32) {
        %square = arith.muli %x, %x : i32
        %new = arith.addi %total, %square : i32
        linalg.yield %new : i32
      }
      return %sum : tensor<i32>
    }"""
    assert loads(text).call("main", np.full(100_000, 3), 0, max_steps=1000) == 900_000


def test_an_output_that_overlaps_an_input_sees_the_earlier_writes():
    shifted = "memref<3xi32, strided<[1], offset: 1>>"
    text = f"""func.func @main(%m: memref<4xi32>) {{
      %low = memref.subview %m[0] [3] [1] : memref<4xi32> to memref<3xi32, strided<[1]>>
      %high = memref.subview %m[1] [3] [1] : memref<4xi32> to {shifted}
      linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
          ins(%low : memref<3xi32, strided<[1]>>) outs(%high : {shifted}) {{
      ^bb0(%x: i32, %y: i32):
        %sum = arith.addi %x, %y : i32
        linalg.yield %sum : i32
      }}
      return
    }}"""
    numbers = np.array([1, 2, 3, 4], np.int32)
    loads(text).call("main", numbers)
    assert numbers.tolist() == [1, 3, 6, 10]


@pytest.mark.parametrize(
    "select", ["arith.select %low, %zero, %x : f32", "llvm.select %low, %zero, %x : i1, f32"], ids=["arith", "llvm"]
)
def test_a_select_chooses_at_each_point(select):
    text = f"""func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {{
      %zero = arith.constant 0.0 : f32
      %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}} outs(%a : tensor<4xf32>) {{
      ^bb0(%x: f32):
        %low = arith.cmpf olt, %x, %zero : f32
        %y = {select}
        linalg.yield %y : f32
      }} -> tensor<4xf32>
      return %r : tensor<4xf32>
    }}"""
    assert loads(text).call("main", np.array([-1, 2, -3, 4], np.float32)).tolist() == [0, 2, 0, 4]
