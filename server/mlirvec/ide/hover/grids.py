"""Lanes laid out as aligned rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mlirvec.analysis.provenance import Provenance
from mlirvec.base.wording import joined
from mlirvec.ide.markdown import ELLIPSIS


def grid_lines(cell: Callable[[int], str], shape: Sequence[int], most: tuple[int, int] | None = None) -> list[str]:
    """Gives a line for each row, headed by its indices. `cell` takes a lane's number; `most` caps rows and columns."""
    columns, rows = shape[-1] if shape else 1, math.prod(shape[:-1])
    shown_rows, shown_columns = (min(rows, most[0]), min(columns, most[1])) if most else (rows, columns)
    table = [[cell(row * columns + column) for column in range(shown_columns)] for row in range(shown_rows)]
    if len(shape) > 1:
        for row, line in enumerate(table):
            line.insert(0, f"[{joined(map(int, np.unravel_index(row, shape[:-1])))}]")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)) for line in table]
    return [line + f"  {ELLIPSIS}" * (shown_columns < columns) for line in lines] + [ELLIPSIS] * (shown_rows < rows)


def provenance_text(found: Provenance, most: tuple[int, int] | None = None) -> str:
    heading = f"{found.value or 'the result'} {'goes to' if found.is_write else 'comes from'}"
    lines = [f"  {line}" for line in grid_lines(found.places.__getitem__, found.shape, most)]
    return "\n".join([heading, *lines, *([found.caveat] if found.caveat else [])])
