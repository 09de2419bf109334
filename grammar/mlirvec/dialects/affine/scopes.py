"""Which values an affine op may take as dimensions and as symbols."""

from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.ir.affine import AffineMap
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation, Use, Value
from mlirvec.ir.schema.traits import Trait

_SCOPES = ("gpu.launch", "builtin.module")
_LOOPS = ("affine.for", "affine.parallel")
_DIMENSION_OPS = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")
_SIZE_OPS = ("memref.dim", "tensor.dim")
_SIZED_VIEWS = ("memref.alloc", "memref.view", "memref.subview", "memref.cast")


class _Validity:
    """Judges the operands of one op. Where a foreign or broken op leaves doubt, a value counts as valid."""

    def __init__(self, user: Operation) -> None:
        self._inner: set[Operation] = set()
        """The ops between the user and its affine scope."""
        for ancestor in user.ancestors():
            if not ancestor.row or ancestor.kind in _SCOPES or ancestor.has_trait(Trait.FUNCTION):
                break
            self._inner.add(ancestor)

    def _is_top_level(self, value: Value | None) -> bool:
        return value is None or value.block is None or value.block.region.op not in self._inner

    def is_valid(self, value: Value | None, as_dimension: bool) -> bool:
        pending, seen = [(value, as_dimension)], set()
        while pending:
            value, as_dimension = entry = pending.pop()
            if value is None or value.block is None or entry in seen or self._is_top_level(value):
                continue
            seen.add(entry)
            op = value.op
            if op is None:
                if not as_dimension or value.block.region.op.kind not in _LOOPS:
                    return False
            elif op.kind in _SIZE_OPS and not op.broken:
                shaped = op.operands["source"][0].value
                if shaped and not self._is_top_level(shaped) and not (shaped.op and shaped.op.kind in _SIZED_VIEWS):
                    pending.append((shaped, False))
            elif op.row and not op.broken:
                if not op.has_trait(Trait.PURE) and not op.regions:
                    return False
                pending += [(use.value, as_dimension and op.kind in _DIMENSION_OPS) for use in op.uses()]
        return True


def check_operands(op: Operation, uses: Sequence[Use], dimensions: int) -> None:
    """The first `dimensions` of the uses are dimensions, and the others symbols."""
    validity = _Validity(op)
    for position, use in enumerate(uses):
        if validity.is_valid(use.value, position < dimensions):
            continue
        rule = (
            "a symbol is fixed in the function: defined at its top level, or computed from such values without"
            " side effects"
        )
        if position < dimensions:
            rule = f"a dimension is a symbol, an affine loop's variable or an affine function of those; {rule}"
        role = "dimension" if position < dimensions else "symbol"
        raise Violation("affine-operand", f"{use} cannot be an affine {role} here", use.span, rule)


def check_no_dimension_as_symbol(op: Operation) -> None:
    """`affine.apply` takes any index, but a loop's variable only as a dimension."""
    validity = _Validity(op)
    for use in op.operands["operands"][op["map"].dimensions :]:
        if not validity.is_valid(use.value, False) and validity.is_valid(use.value, True):
            message = f"{use} changes with an affine loop, so it goes among the dimensions in ( ), not the symbols"
            raise Violation("affine-operand", message, use.span)


def check_inputs(op: Operation, name: str, group: str, applied: AffineMap | None = None) -> None:
    inputs, given = (applied or op[name]).inputs, len(op.operands[group])
    if inputs != given:
        raise Violation("map-operands", f"this takes {count(inputs, 'operand')}, but gets {given}", name)
