"""Writes the pages that come from the product's tables: `python docs/generate.py`."""

from collections import defaultdict
from pathlib import Path

from mlirvec.dialects import ROWS
from mlirvec.interpreter.registry import BUILDERS
from mlirvec.ir.codes import CODES
from mlirvec.ir.rows import Group, Row
from mlirvec.ir.spellings import newer_op

NOTICE = "<!-- Written by docs/generate.py. Change the tables in the source, not this page. -->"


def _names(groups: tuple[Group, ...]) -> str:
    return ", ".join(f"`{group.name}{group.arity}`" for group in groups)


def _op_line(row: Row) -> str:
    versions = "after 22" if newer_op in row.spellings else row.versions
    notes = [versions, *(f"also `{alias}`" for alias in row.aliases)]
    runs = "yes" if row.name in BUILDERS else ""
    cells = [f"`{row.name}`", _names(row.operands), _names(row.results), row.doc.replace("*", r"\*"), runs]
    return f"| {' | '.join(cells)} | {'; '.join(filter(None, notes))} |"


def ops_page() -> str:
    dialects = defaultdict(list)
    for name, row in ROWS.items():
        if name == row.name:
            dialects[name.partition(".")[0]].append(row)
    lines = [
        "# Ops",
        NOTICE,
        "These ops have a typed grammar rule and are checked. `?` marks an optional operand or result, and `*` any"
        " number. *Runs* says that `vector-eval` evaluates the op. Any other op is read as"
        " [a foreign op](checking.md#foreign-ops).",
    ]
    for dialect, rows in dialects.items():
        head = ["| Op | Operands | Results | What it does | Runs | Releases and names |", "|---|---|---|---|---|---|"]
        lines += [f"## {dialect}", "\n".join(head + [_op_line(row) for row in sorted(rows, key=lambda row: row.name)])]
    return "\n\n".join(lines) + "\n"


def diagnostics_page() -> str:
    table = ["| Code | Severity | Meaning |", "|---|---|---|"]
    table += [f"| `{code}` | {severity} | {meaning} |" for code, (severity, meaning) in CODES.items()]
    introduction = (
        "A code is stable; the wording of a message is not. [Checking](checking.md) says when an error is shown as a"
        " hint, and [Evaluating](evaluating.md#when-a-run-stops) lists the codes of a run."
    )
    return "\n\n".join(["# Diagnostics", NOTICE, introduction, "\n".join(table)]) + "\n"


PAGES = {"ops.md": ops_page, "diagnostics.md": diagnostics_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (Path(__file__).parent / name).write_text(page())
