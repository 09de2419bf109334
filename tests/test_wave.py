"""Matrix ops and `--wave`, through vector-lower."""

import json
import re

import pytest
from launching import matrix_op
from support import command

from mlirvec.amdgpu.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS


def lowered(text, target, *options):
    done = command("vector-lower", "-", "--target", target, "--json", *options, stdin=text)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def matrix_instructions(function):
    return [each["text"] for each in function["instructions"] if re.match("v_(s?mfma|wmma)", each["text"])]


def function_of(op, types, name="f"):
    parameters = ", ".join(f"%{name}: {type_}" for name, type_ in zip(("a", "b", "acc", "s"), types, strict=False))
    return f"func.func @{name}({parameters}) -> {types[2]} {{\n%d = {op}\nreturn %d : {types[2]}\n}}\n"


@pytest.mark.parametrize("target", TARGETS)
def test_every_op_becomes_the_instruction_that_the_table_names(target):
    table = instructions(TARGETS[target])
    text = "".join(function_of(*matrix_op(each), f"f{number}") for number, each in enumerate(table))
    found = [
        [line.split()[0] for line in matrix_instructions(function)] for function in lowered(text, target)["functions"]
    ]
    assert found == [[each.name] for each in table]
