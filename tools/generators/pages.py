"""Makes the pages of the manual that come from the product's tables."""

import re
from collections import defaultdict

from mlirvec.dialects import ROWS
from mlirvec.dialects.device_functions.overloads import ALL_LANES, FLOATS, INTEGERS, NUMBERS, SIGNED
from mlirvec.dialects.device_functions.rows import Builtin
from mlirvec.dialects.device_functions.table import BUILTINS
from mlirvec.dialects.foreign import listed_rows
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.codes import CODES
from mlirvec.ir.schema.rows import Group, Row
from mlirvec.ir.schema.spellings import newer_op

NOTICE = "<!-- Written by tools/generate.py. Change the tables in the source, not this page. -->"
_BUILTINS_LEGEND = """[OpenCL C and GLSL](opencl-glsl.md) says how to call these, and how they were checked.

| In the tables | Stands for |
|---|---|
| `T` | Each type in the brackets: `char` to `ulong` are the integers, and `half`, `float` and `double` the floats |
| `I`, `U`, `W` | The signed and the unsigned integer as wide as `T`, and the one twice as wide |
| `B` | `int` for a scalar, and `I` in a vector |
| `N`, `M` | The lanes: 1, 2, 3, 4, 8 or 16 in OpenCL C, and 1 to 4 in GLSL. 1 is a scalar, and a name leaves it out |
| `*` | A pointer, in any address space unless one is named. In GLSL it is an `out` parameter |
| `_R` | `_rte`, `_rtz`, `_rtp` or `_rtn`: to the nearest, towards zero, up or down |
| ulp | How far OpenCL lets a device's `float` result be off, where that is a number above 0 |"""
_SCALAR_SETS = {
    INTEGERS: "integers", FLOATS: "floats", NUMBERS: "numbers", SIGNED: "signed integers",
    SIGNED + FLOATS: "signed integers, floats", (*NUMBERS, "bool"): "numbers, bool",
}  # fmt: skip
_CONVERSION_DOCS = {
    "F": "To the float type F, by default to the nearest.",
    "X": "To the integer type X; a float by default towards zero. ",
}


def _names(groups: tuple[Group, ...]) -> str:
    return ", ".join(f"`{group.name}{group.arity}`" for group in groups)


def _op_line(row: Row) -> str:
    versions = "after 22" if newer_op in row.spellings else row.versions
    notes = [versions or row.compiler, *(f"also `{alias}`" for alias in row.aliases)]
    runs = "yes" if row.name in BUILDERS else ""
    cells = [f"`{row.name}`", _names(row.operands), _names(row.results), row.doc.replace("*", r"\*"), runs]
    return f"| {' | '.join(cells)} | {'; '.join(filter(None, notes))} |"


def ops_page() -> str:
    dialects = defaultdict(list)
    for row in listed_rows(ROWS):
        dialects[row.name.partition(".")[0]].append(row)
    lines = [
        "# Ops",
        NOTICE,
        "These ops have a typed grammar rule and are checked. `?` marks an optional operand or result, and `*` any"
        " number. *Runs* says that `vector-eval` evaluates the op. Any other op is read as"
        " [a foreign op](checking.md#foreign-ops).",
    ]
    for dialect, rows in dialects.items():
        head = ["| Op | Operands | Results | What it does | Runs | Releases and names |", "|---|---|---|---|---|---|"]
        lines += [f"## {dialect}", "\n".join(head + list(map(_op_line, rows)))]
    return "\n\n".join(lines) + "\n"


def diagnostics_page() -> str:
    table = ["| Code | Severity | Meaning |", "|---|---|---|"]
    table += [f"| `{code}` | {severity} | {meaning} |" for code, (severity, meaning) in CODES.items()]
    introduction = (
        "A code is stable; the wording of a message is not. [Checking](checking.md) says when an error is shown as a"
        " hint, and [Evaluating](evaluating.md#when-a-run-stops) lists the codes of a run."
    )
    return "\n\n".join(["# Diagnostics", NOTICE, introduction, "\n".join(table)]) + "\n"


def _overloads(row: Builtin) -> str:
    """Each form as its pattern, with what its letters stand for."""
    groups: dict[str, list[str]] = defaultdict(list)
    for form in row.forms:
        lanes = ", ".join(map(str, form.lanes)) if re.search("[NM]", form.pattern) else ""
        scalars = _SCALAR_SETS.get(form.scalars) or ", ".join(form.scalars)
        usual = form.lanes == (ALL_LANES if row.language == "OpenCL C" else (1, 2, 3, 4)) or "N" in row.family
        groups["; ".join(filter(None, [scalars, "" if usual or not lanes else f"N = {lanes}"]))].append(form.pattern)
    return "<br>".join(
        ", ".join(f"`{pattern.strip()}`" for pattern in patterns) + f" ({legend})" * bool(legend)
        for legend, patterns in groups.items()
    )


def _builtin_line(rows: list[Builtin]) -> str:
    row = rows[0]
    overloads, doc = _overloads(row), row.doc
    if row.section == "Conversions":
        letter = row.family[len("convert_")]
        overloads, doc = f"`TN -> {letter}N` (numbers)", _CONVERSION_DOCS[letter] + doc.partition(". ")[2]
    ops = ", ".join(f"`{op.removeprefix('spirv.')}`" for op in row.ops)
    cells = [f"`{row.family}`", overloads, row.reach, re.sub(r"([*|<])", r"\\\1", doc), f"{row.ulps or ''}", ops]
    return f"| {' | '.join(cells)} |"


def builtins_page() -> str:
    sections: dict[str, dict[object, list[Builtin]]] = defaultdict(lambda: defaultdict(list))
    for row in BUILTINS:
        sections[f"{row.language}: {row.section}"][row if row.family == row.name else row.family].append(row)
    lines = ["# Built-ins of OpenCL C and GLSL", NOTICE, _BUILTINS_LEGEND]
    for title, families in sections.items():
        head = ["| Function | Overloads | Works | What it does | ulp | `spirv` ops |", "|---|---|---|---|---|---|"]
        lines += [f"## {title}", "\n".join(head + list(map(_builtin_line, families.values())))]
    return "\n\n".join(lines) + "\n"


PAGES = {"ops.md": ops_page, "diagnostics.md": diagnostics_page, "builtins.md": builtins_page}
