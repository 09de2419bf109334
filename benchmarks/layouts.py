"""Compares every lane layout with the tables of AMD's matrix instruction calculator.

    python -m benchmarks.layouts FOLDER

FOLDER holds TARGET/INSTRUCTION.csv, each with the calculator's `--matrix-layout --csv` output for A, B and D.
"""

import argparse
import csv
import sys
from dataclasses import replace
from pathlib import Path

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS

# The calculator does not know gfx950, which inherits most instructions of gfx942.
INHERITS = {"gfx950": "gfx942"}


def sparse_table(layout):
    """Two slots hold two of four elements along K, and the calculator lists all four."""
    pairs = replace(layout, bits=2 * layout.bits)
    rows = [["lane", *map(pairs.register, range(layout.slots // 2))]]
    for lane in range(layout.lanes):
        firsts = (layout.element(lane, slot) for slot in range(0, layout.slots, 2))
        rows.append([str(lane), *(" ".join(f"A[{i}][{2 * k + n}]" for n in range(4)) for _, i, k in firsts)])
    return rows


def table(instruction):
    """In the calculator's notation."""
    rows = []
    for name, layout in instruction.layouts.items():
        if name == "A" and instruction.is_sparse:
            rows += sparse_table(layout)
            continue
        rows.append(["lane", *map(layout.register, range(layout.slots))])
        for lane in range(layout.lanes):
            held = (layout.element(lane, slot) for slot in range(layout.slots))
            cells = [
                f"{name}[{row}][{column}]" + f".B{block}" * (instruction.blocks > 1) for block, row, column in held
            ]
            rows.append([str(lane), *cells])
    return rows


def compare(folder, target):
    """Prints a line for the target and one for each problem. Gives the number of problems."""
    files = {path.stem: path for path in (folder / INHERITS.get(target.name, target.name)).glob("*.csv")}
    ours = {each.name: each for each in instructions(target)}
    problems = [] if target.name in INHERITS else [f"{name} is missing from our table" for name in files.keys() - ours]
    problems += [
        f"{name} is wrongly marked as {'confirmed' if each.is_confirmed else 'unconfirmed'}"
        for name, each in ours.items()
        if each.is_confirmed != (name in files)
    ]
    shared = sorted(files.keys() & ours)
    different = [
        name
        for name in shared
        if table(ours[name]) != list(filter(None, csv.reader(files[name].read_text().splitlines())))
    ]
    print(
        f"{target.name}: {len(shared) - len(different)} of {len(shared)} equal; {len(ours) - len(shared)} without data"
    )
    for problem in problems + [f"{name} differs" for name in different]:
        print(f"  {problem}")
    return len(problems) + len(different)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sys.exit(1 if sum(compare(folder, target) for target in TARGETS.values()) else 0)
