"""The tables of values for built-ins and `spirv` ops, as programs."""

import math
import re
from typing import NamedTuple

import numpy as np

from mlirvec.base.wording import joined
from mlirvec.dialects.spirv.types import members
from mlirvec.ir.types import DialectType
from tests.support import in_function, read
from tests.support.cases import lines_of

NAMES = {"nan": math.nan, "inf": math.inf, "pi": math.pi, "ln2": math.log(2)}


class Case(NamedTuple):
    head: str
    operands: tuple
    expected: tuple

    def __str__(self):
        return self.head


def _cases(file):
    cells = (re.split(r" ?\| ", line) for line in lines_of(file))
    return [Case(head, *(eval(f"({each},)" if each else "()", NAMES) for each in values)) for head, *values in cells]


CALLS, OPS = _cases("builtin_values.txt"), _cases("spirv_values.txt")


def call_program(case):
    """@main passes its arguments on, and returns the result and its memrefs."""
    name, inputs, result = re.fullmatch(r"(\w+)\((.*)\)(?: -> (.*))?", case.head).groups()
    spell = lambda text: re.sub(r"^\d.*", r"vector<\g<0>>", text)  # noqa: E731
    parameters = {f"%a{n}": spell(text) for n, text in enumerate(re.split(r", (?!\d>|strided)", inputs))}
    signature = f"({joined(parameters.values())}) -> ({spell(result or '')})"
    returned = ({"%r": spell(result)} if result else {}) | {k: t for k, t in parameters.items() if "memref" in t}
    return (
        f"func.func private @{name}{signature}\n"
        f"func.func @main({joined(f'{k}: {t}' for k, t in parameters.items())}) -> ({joined(returned.values())}) {{\n"
        f"  {'%r = ' * bool(result)}call @{name}({joined(parameters)}) : {signature}\n"
        f"  return {joined(returned)} : {joined(returned.values())}\n}}\n"
    )


def op_program(case):
    """@main returns the result, or the members of a struct."""
    body = f"%r = spirv.{case.head}\n"
    ops = [op for _, placed in read(in_function(body)).units() for op in placed.unit.root.walk()]
    result = next(op for op in ops if op.name.startswith("spirv.")).results[0].type
    returned = {"%r": result}
    if isinstance(result, DialectType):
        returned = {f"%m{n}": member for n, member in enumerate(members(result))}
        body += "".join(f"{name} = spirv.CompositeExtract %r[{name[2:]} : i32] : {result}\n" for name in returned)
    types = joined(returned.values())
    return in_function(f"{body}return {joined(returned)} : {types}", f"-> ({types})")


PROGRAMS = [*((case, call_program) for case in CALLS), *((case, op_program) for case in OPS)]


def _is_exact(case):
    """Whether the case has only whole numbers and short binary fractions, which nothing rounds."""
    numbers = [number for value in case.operands + case.expected for number in np.ravel(np.array(value, object))]
    return all(
        number is None or not math.isfinite(number) or math.frexp(number)[0] * 2**24 % 1 == 0 for number in numbers
    )


def check_results(case, results):
    """An inexact case may be off by 4 units in the last place. A zero must have the right sign."""
    results = results if isinstance(results, tuple) else (results,)
    for found, expected in zip(results, case.expected, strict=True):
        wanted = np.array(expected, object)
        poison = np.equal(wanted, None)
        assert np.ma.getmaskarray(found).tolist() == poison.tolist()
        found, wanted = np.ma.getdata(found)[~poison], wanted[~poison]
        if found.dtype.kind in "biu":
            assert found.tolist() == wanted.tolist()
            continue
        tolerance = 0 if _is_exact(case) else 4 * np.finfo(found.dtype).eps
        np.testing.assert_allclose(found.astype(float), wanted.astype(float), rtol=tolerance)
        assert np.signbit(found[found == 0]).tolist() == np.signbit(wanted.astype(float)[found == 0]).tolist()
