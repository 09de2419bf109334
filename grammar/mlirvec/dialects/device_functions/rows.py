"""The shape of a built-in's row."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from mlirvec.dialects.device_functions.overloads import Form, Overload

Reach = Literal["per lane", "across lanes", "memory", "launch", "image"]
Formula = Callable[..., Any]


class Builtin:
    """One function. A name has several rows if its overloads compute different things.

    `formula` is the evaluator. Its first argument, `k`, is NumPy with some additions (the interpreter's `Kit`),
    so that checking reads this table without importing NumPy. What it gets for the operands depends on `takes`:

    - `numbers`: 1-D arrays of float64, of truth values, or of exact integers with their sign. It gives the same, and
      that is rounded or wrapped to the result's type. Further results go to the pointers among the parameters.
    - `bits`: the same, but a float is its bit pattern.
    - `values`: the interpreter's values and pointers, for functions that move data.

    `ops` names the `spirv` ops that compute it, each with the elements that it takes: `f` for floats, `h` for those of
    16 or 32 bits, `s` and `u` for integers that it reads as signed or unsigned, and `b` for truth values.
    """

    language = ""
    section = ""

    def __init__(
        self,
        name: str,
        forms: Sequence[Form],
        doc: str,
        formula: Formula | None,
        reach: Reach = "per lane",
        ops: str = "",
        ulps: float | None = None,
        takes: Literal["numbers", "bits", "values"] = "numbers",
        family: str = "",
    ) -> None:
        self.name, self.forms, self.doc, self.formula, self.reach, self.takes = name, forms, doc, formula, reach, takes
        self.ops = {f"spirv.{op[:-2]}": op[-1] for op in ops.split()}
        self.ulps = ulps
        """How far OpenCL lets a `float` result be off; None where it states no such bound."""
        self.family = family or name
        """One name for the rows that the docs list together."""

    @cached_property
    def overloads(self) -> list[Overload]:
        return list(dict.fromkeys(overload for form in self.forms for overload in form.expand()))


class Call(NamedTuple):
    """A built-in, and the overload that a declaration or an op means."""

    builtin: Builtin
    overload: Overload

    def __str__(self) -> str:
        return self.overload.show(self.builtin.name, self.builtin.language)


def numpy(name: str) -> Formula:
    """The formula of a function that NumPy or the kit has as it is."""
    return lambda k, *operands: getattr(k, name)(*operands)


def section(language: str, title: str, rows: list[Builtin]) -> list[Builtin]:
    for row in rows:
        row.language, row.section = language, title
    return rows
