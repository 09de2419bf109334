"""Shows which lane and register hold each element, as text and as plain data."""

from itertools import product
from typing import Any

from mlirvec.amdgpu.matrix.instructions import Instruction
from mlirvec.amdgpu.matrix.layouts import Layout

UNCONFIRMED = "These layouts extend the rule of related instructions; they have not been compared with AMD's tables."


def holders(layout: Layout) -> list[list[list[tuple[list[int], int]]]]:
    """By block, row and column: the lanes that hold the element, and its slot in them."""
    found: dict[tuple[int, ...], tuple[list[int], int]] = {}
    for lane, slot in product(range(layout.lanes), range(layout.slots)):
        found.setdefault(layout.element(lane, slot), ([], slot))[0].append(lane)
    blocks, rows, columns = map(range, layout.shape)
    return [[[found[block, row, column] for column in columns] for row in rows] for block in blocks]


def _operands(instruction: Instruction) -> list[tuple[str, str, Layout]]:
    elements = instruction.lhs, instruction.rhs, instruction.acc
    return [
        (name, element, layout) for (name, layout), element in zip(instruction.layouts.items(), elements, strict=True)
    ]


def as_data(instruction: Instruction) -> dict[str, Any]:
    """Ready for JSON. A cell is `[lane, slot]`, with the lowest lane that holds the element."""
    return {
        "instruction": instruction.name,
        "confirmed": instruction.is_confirmed,
        "lanes": instruction.d.lanes,
        "operands": [
            {
                "name": name,
                "element": element,
                "copies": _copies(layout),
                "registers": [layout.register(slot) for slot in range(layout.slots)],
                "cells": [[[[lanes[0], slot] for lanes, slot in row] for row in block] for block in holders(layout)],
            }
            for name, element, layout in _operands(instruction)
        ],
    }


def _copies(layout: Layout) -> int:
    return next((digit.size for digit in layout.lane_digits if digit.axis == "copy"), 1)


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [" ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]


def _draw_operand(name: str, element: str, layout: Layout) -> list[str]:
    """A slot depends on the row alone or on the column alone, so registers label that side, and cells are lanes."""
    blocks, rows, columns = layout.shape
    title = f"{'C and D' if name == 'D' else name}: {rows}x{columns} {element}, {layout.slots} in each lane"
    if (copies := _copies(layout)) > 1:
        title += f"; lane L + {layout.lanes // copies} holds a copy of lane L"
    lines = [title]
    for number, block in enumerate(holders(layout)):
        # A is drawn on its side, since a register's name is too wide to head a column.
        grid = [list(column) for column in zip(*block, strict=True)] if name == "A" else block
        corner = {"A": "k\\m", "B": "k\\n", "D": "m\\n"}[name]
        table = [[f"block {number}" * (blocks > 1), corner, "|", *map(str, range(len(grid[0])))]]
        for position, row in enumerate(grid):
            table.append([layout.register(row[0][1]), str(position), "|", *(str(lanes[0]) for lanes, _ in row)])
        header, *body = _table(table)
        lines += [header, "".join("+" if each == "|" else "-" for each in header), *body]
    return lines


def draw(instruction: Instruction, operands: str = "ABD") -> str:
    """A table for each of the operands."""
    parts = [f"{instruction.name}: each cell is the lane that holds the element, in the register at the left"]
    parts += ["\n".join(_draw_operand(*each)) for each in _operands(instruction) if each[0] in operands]
    return "\n\n".join(parts + [UNCONFIRMED] * (not instruction.is_confirmed))
