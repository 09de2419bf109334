"""An op in the guise of another, whose evaluator and lowering then serve for it."""

from collections.abc import Mapping
from typing import Any

from mlirvec.dialects.table import ROWS as ALL_ROWS
from mlirvec.ir.operations import Operation


def as_op(op: Operation, kind: str, groups: Mapping[str, str] | None = None, /, **properties: Any) -> Operation:
    """It has the same operands, results and place. `groups` names the op's own group for those of the other row."""
    other = op.with_row(row := ALL_ROWS[kind])
    other.properties = {entry.name: entry.default for entry in row.properties} | op.properties | properties
    if groups:
        other.operands = {each.name: op.operands.get(groups.get(each.name, each.name), []) for each in row.operands}
        other.types = {name: op.types.get(groups.get(name, name), []) for name in row.groups}
    return other
