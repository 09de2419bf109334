"""What the lowerings of constants, and of ops that work lane by lane, have in common."""

from collections.abc import Callable
from typing import Any

from mlirvec.dialects.index import COUNTERPARTS
from mlirvec.interpreter.core.registry import BUILDERS
from mlirvec.ir.types import Type, element_of
from mlirvec.lowering.core.constants import constant_rows
from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import CannotLower, Rows
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.llvm.small_floats import format_named
from mlirvec.numerics.floats import NEAREST_EVEN

RowLowering = Callable[..., Reg | tuple[Reg, ...]]


def elementwise(*names: str) -> Callable[[RowLowering], RowLowering]:
    """Registers a function on single rows as the lowering of ops that work lane by lane."""

    def register(lower_row: RowLowering) -> RowLowering:
        @lowers(*names)
        def lower(site: CodeSite, *operands: Rows) -> Any:
            if not all(isinstance(operand, Rows) for operand in operands):
                raise CannotLower(f"{site.op.name} of a memref cannot be lowered")
            model = site.types.poison(site.op.results[0].type)
            # Some operands may be scalars that stand for every lane.
            spread = [
                each.rows if each.rows[0].lanes else [site.code.splat(each.reg, model.rows[0].lanes)] * len(model.rows)
                for each in operands
            ]
            results: list[Any] = [lower_row(site, *rows) for rows in zip(*spread, strict=True)]
            if len(site.op.results) == 1:
                return Rows(model.shape, results)
            return [Rows(model.shape, rows) for rows in zip(*results, strict=True)]

        return lower_row

    return register


def short_name(site: CodeSite) -> str:
    return COUNTERPARTS.get(site.op.kind, site.op.kind).partition(".")[2]


def result_type(site: CodeSite) -> Type:
    return site.op.results[0].type


def refuse_rounding_mode(site: CodeSite) -> None:
    if (mode := site.op.properties.get("roundingmode")) not in (None, NEAREST_EVEN):
        raise CannotLower(f"{site.op.name} cannot be lowered in the rounding mode {mode}")


def is_below_normal(site: CodeSite, number: Reg, type_: Type) -> Reg:
    small = format_named(str(element_of(type_)))
    return site.code.compare("olt", site.code.intrinsic("fabs", number), 2.0 ** ((small.suffix != "FNU") - small.bias))


def evaluated_constant(site: CodeSite) -> Rows:
    """Lowers an op without operands to the value that the interpreter gives it."""
    return constant_rows(site.types, BUILDERS[site.op.kind](site.interpreted)(), result_type(site))
