"""The `ub` dialect."""

from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.traits import Trait

ROWS = [
    Row(
        "ub.poison", "A value that is poison in every lane.", "-> result: any", "result",
        traits=Trait.DETERMINED, versions="from 17",
    ),
    Row("ub.unreachable", "Marks a place that no run may reach.", terminator=True, versions="from 22"),
]  # fmt: skip
