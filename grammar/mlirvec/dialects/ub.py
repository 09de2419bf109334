"""The `ub` dialect."""

from mlirvec.ir.schema.rows import Row

ROWS = [
    Row(
        "ub.poison", "A value that is poison in every lane.", "-> result: any", "result", pure=True, versions="from 17",
    ),
    Row("ub.unreachable", "Marks a place that no run may reach.", terminator=True, versions="from 22"),
]  # fmt: skip
