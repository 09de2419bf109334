"""All rows in one table, and the reading of a file under it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

from mlirvec.base.op_table import OpTable
from mlirvec.dialects.foreign import foreign_check
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Dialects
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.types import DialectType, Type
from mlirvec.syntax.source import Source

_WITH_OWN_TYPES = ("llvm",)
"""The dialects whose module `types` has a `read_type`."""


def _rows_of(module: ModuleType) -> dict[str, Row]:
    return {name: row for row in getattr(module, "ROWS", ()) for name in (row.name, *row.aliases)}


ROWS: OpTable[Row] = OpTable("mlirvec.dialects", ("device_functions", "foreign", "lints", "shared", "table"), _rows_of)
"""The rows, by every name that an op has."""


@cache
def _linter() -> Callable[[Sequence[Operation]], Iterable[Diagnostic]]:
    from mlirvec.dialects.lints.checks import lint

    return lint


def _read_type(type_: DialectType, aliases: Aliases) -> Type:
    dialect = type_.name[1:].partition(".")[0]
    if dialect not in _WITH_OWN_TYPES:
        return type_
    found: Type = import_module(f"mlirvec.dialects.{dialect}.types").read_type(type_, aliases)
    return found


DIALECTS = Dialects(ROWS, foreign_check(ROWS), lambda ops: _linter()(ops), _read_type)
_WITHOUT_LINTS = Dialects(ROWS, DIALECTS.check_foreign, lambda ops: (), _read_type)


def read_program(source: Source, previous: Program | None = None) -> Program:
    return Program(source, DIALECTS, previous)


def read_to_run(source: Source) -> Program:
    """With every error, but without the lints, which a run or a lowering does not show."""
    return Program(source, _WITHOUT_LINTS)
