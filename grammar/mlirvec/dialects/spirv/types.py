"""What the rows of the `spirv` dialect share."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from mlirvec.base.wording import joined
from mlirvec.dialects.shared.checks import all_of
from mlirvec.ir.diagnostics import Doubt, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.constraints import CONSTRAINTS
from mlirvec.ir.schema.rows import Check, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import DialectType, FunctionType, Type, VectorType
from mlirvec.syntax.parser import child, parse


def lanes_of(type_: Type) -> int:
    return type_.lanes if isinstance(type_, VectorType) else 1


def _odd_vector(op: Operation) -> tuple[str, str] | None:
    for group, types in op.types.items():
        if odd := [type_ for type_ in types if isinstance(type_, VectorType) and type_.scalable != (False,)]:
            return f"a vector of SPIR-V has one fixed dimension, so it cannot be {odd[0]}", group
    return None


def _check_flat(op: Operation) -> None:
    if found := _odd_vector(op):
        raise Doubt(*found)


def insist_on_flat(op: Operation) -> None:
    """Refuses a vector that is not 1-D, for the few ops on which MLIR does so too."""
    if (found := _odd_vector(op)) and not op.has_scalable_type:
        raise Violation("rank", *found)


def pure(
    name: str, doc: str, signature: str, written: str, *checks: Check, traits: Trait = Trait.DETERMINED, **more: Any
) -> Row:
    return Row(f"spirv.{name}", doc, signature, written, verify=all_of(*checks, _check_flat), traits=traits, **more)


@lru_cache(maxsize=256)
def _read_members(body: str) -> tuple[Type, ...] | None:
    root = parse(f"!members = {body[1:-1]} -> ()".encode(errors="surrogateescape"))
    try:
        found = None if root.has_error else Aliases().type(child(root.children[0], "value"))
    except (Violation, Unreadable):
        return None
    return found.inputs if isinstance(found, FunctionType) else None


def members(type_: Type) -> tuple[Type, ...]:
    """Of a `!spirv.struct<(a, b)>`. One with a name, offsets or aliases is foreign, as arrays and matrices are."""
    is_struct = isinstance(type_, DialectType) and type_.name == "!spirv.struct"
    found = _read_members(type_.body) if isinstance(type_, DialectType) and is_struct else None
    if found is None:
        raise Unreadable
    if wrong := [member for member in found if not CONSTRAINTS["spirv_type"].accepts(member)]:
        raise Violation("invalid-type", f"a !spirv.struct cannot hold {wrong[0]}")
    return found


def check_struct(op: Operation, group: str = "result") -> Sequence[Type]:
    """Checks that the group is a struct of two members, and gives those."""
    if not isinstance(op.type(group), DialectType):
        raise Violation("type-kind", f"the {group} of {op.name} must be a !spirv.struct, not {op.type(group)}", group)
    found = members(op.type(group))
    if len(found) != 2:
        raise Violation("list-length", f"{op.name} gives a struct of two members, not of ({joined(found)})", group)
    return found
