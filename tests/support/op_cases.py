"""Small programs with known results, among which every op occurs.

A line of tests/data/values/DIALECT.txt is `STATEMENTS => TYPE => VALUE`, with ` ; ` for a line break.

- The statements are the body of @main, and define %r, which has that type. They may use the names of `_GIVEN`. The
  vscale is 2. After a leading `> `, they are a whole file instead, with a @main that returns the value.
- The value is a Python expression, with None for poison. It may use the names of `math`, and `f32()` to round. With
  `prints` for the type, it is the output. It comes from hand arithmetic, a specification or MLIR.
- After a leading `gfx942 threads: `, one wave of that target runs the statements, and the value is that of thread `t`.
  They may use %t and the constants that `launching.launch` gives, and the memory of `_on_threads`.
- After a leading `gfx942 host: `, the statements run once, and may launch on that target.

Without such a target, the native engine runs the case too. A program that needs more than a line, or arguments, can be
added to `CASES` as an `OpCase`.
"""

import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.interpreter import MlirError, loads
from tests.support import DATA, builtin_cases, linalg_cases, llvm_cases, printed
from tests.support.cases import PROGRAMS, lines_of
from tests.support.dispatch_cases import DISPATCHES
from tests.support.launching import launch

VSCALE = 2
_GIVEN = {
    **{f"c{n}": f"arith.constant {n} : index" for n in range(6)},
    "x": "arith.constant 0.5 : f32",
    "v": "arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>",
    "floats": "arith.constant dense<[-1.5, 0.25, 4.5, 0x7FC00000]> : vector<4xf32>",
    "ints": "arith.constant dense<[-7, 7, 7, -6]> : vector<4xi8>",
    "divisors": "arith.constant dense<[2, -2, 3, 3]> : vector<4xi8>",
    "t": "arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>",
    "m": "memref.alloc() : memref<4xf32>",
}
_NAMES = vars(math) | {"f32": lambda number: float(np.float32(number))}


@dataclass(frozen=True, slots=True)
class OpCase:
    name: str
    text: str
    check: Callable[[object, str], None]
    """Asserts that the result and the output are right."""
    arguments: tuple = ()
    target: str | None = None
    """The GPU that it needs."""
    entry: str = "main"

    def __str__(self):
        return self.name

    def run(self):
        output, target = io.StringIO(), self.target or DEFAULT_TARGET.name
        arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in self.arguments]
        result = loads(self.text).call(self.entry, *arguments, vscale=VSCALE, target=target, output=output)
        self.check(result, output.getvalue())


def main_of(statements, type_=""):
    """A @main that returns %r if it has a type. Only those given names that it uses are defined."""
    given = "".join(f"%{name} = {op}\n" for name, op in _GIVEN.items() if re.search(rf"%{name}\b", statements))
    body = given + statements.replace(" ; ", "\n")
    return f"func.func @main() -> ({type_}) {{\n{body}\nreturn {f'%r : {type_}' if type_ else ''}\n}}\n"


def _on_threads(statements, type_, count):
    """%tens holds 0, 10 and so on to 630, and %reals 0.0 to 63.0. %lds, an !lds, has room for 64 i32."""
    out = f"memref<{count}x{type_}>"
    text = launch(
        f"{statements} ; memref.store %r, %out[%t] : {out}",
        count,
        outside=f"""!lds = memref<64xi32, #gpu.address_space<workgroup>>
        memref.global @tens : memref<64xi32> = dense<{list(range(0, 640, 10))}>
        memref.global @reals : memref<64xf32> = dense<{list(map(float, range(64)))}>""",
        first=f"""%out = memref.alloc() : {out}
        %tens = memref.get_global @tens : memref<64xi32>
        %reals = memref.get_global @reals : memref<64xf32>""",
        clauses="dynamic_shared_memory_size %i512 workgroup(%lds: !lds)",
    )
    return text.replace("@main()", f"@main() -> {out}").replace("\nreturn\n}\n", f"\nreturn %out : {out}\n}}\n")


def _returns(expected, result, output):
    # As text, so that NaN equals NaN, and -0 differs from 0.
    assert str(np.ma.asarray(result).tolist()) == str(expected)


def _prints(expected, result, output):
    assert re.sub("base@ = 0x[0-9a-f]+", "base@ = 0x", output) == expected


def _from_line(line):
    target, place, rest = re.fullmatch(r"(?:(gfx\w+) (threads|host): )?(.*)", line).groups()
    statements, type_, value = rest.split(" => ")
    if place == "threads":
        count = TARGETS[target].wave_size
        text, expected = _on_threads(statements, type_, count), [eval(value, _NAMES | {"t": t}) for t in range(count)]
    elif statements.startswith("> "):
        text, expected = statements[2:].replace(" ; ", "\n"), eval(value, _NAMES)
    else:
        text, expected = main_of(statements, "" if type_ == "prints" else type_), eval(value, _NAMES)
    return OpCase(line, text, partial(_prints if type_ == "prints" else _returns, expected), target=target)


def _from_spirv_line(case):
    def check(result, output):
        builtin_cases.check_results(case, result)

    return OpCase(f"spirv.{case.head}", builtin_cases.op_program(case), check, case.operands)


CASES = [
    *map(_from_line, llvm_cases.lines()),
    *(_from_line(line) for path in sorted(DATA.glob("values/*.txt")) for line in lines_of(path)),
    *(OpCase(path.name, path.read_text(), partial(_prints, path.with_suffix(".out").read_text())) for path in PROGRAMS),
    *(
        OpCase(name, text, partial(_returns, result.tolist()), arrays)
        for name, text, arrays, result in linalg_cases.programs()
    ),
    *DISPATCHES.values(),
]
FAULTS = lines_of("faults.txt")


def spirv_cases():
    """Those of spirv_values.txt, which the tests of the built-ins run on both engines."""
    return list(map(_from_spirv_line, builtin_cases.OPS))


def check_fault(line):
    statements, code, message = line.split(" => ")
    text = main_of(statements)
    with pytest.raises(MlirError) as stop:
        printed(text.replace("HERE ", ""))
    assert (stop.value.code, stop.value.line) == (code, text[: text.index("HERE")].count("\n") + 1)
    assert message in stop.value.message
