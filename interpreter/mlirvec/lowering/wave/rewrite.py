"""`--wave`: one wave runs the function, and its lanes share each contraction on the matrix cores.

A vector that `wave_plan` deals out is held as one flat LLVM vector in each lane. All else is the same in every lane.
"""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS
from mlirvec.base.wording import joined
from mlirvec.ir.operations import Operation, Use, Value, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FunctionType, Type, VectorType, element_of
from mlirvec.lowering.core.registry import LOWERINGS
from mlirvec.lowering.core.representation import Rows, regs
from mlirvec.lowering.core.scope import Scope
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.gpu.kernels import is_kernel, known_block_size
from mlirvec.lowering.llvm.code import Reg
from mlirvec.lowering.ops.amdgpu.matrix import multiply_add
from mlirvec.lowering.wave.memory import chained, deal, flat, gather, load_fragment, part_of, store_fragment
from mlirvec.lowering.wave.plan import (
    Plan,
    carried,
    check_is_uniform,
    is_carrier,
    is_plain_access,
    is_splat,
    refusal,
    shape_of,
    traced,
    value_of,
)
from mlirvec.lowering.wave.spreads import ACC, LHS, RHS, Spread, spread_of, tiles


def _flat_type(value: Value, spreads: Sequence[Spread] | None) -> Type:
    if spreads is None:
        return value.type
    return VectorType.fixed([sum(len(spread.slots) for spread in spreads)], element_of(value.type))


def _lower_on(site: CodeSite, operands: Sequence[Any], types: Sequence[Type]) -> Any:
    """The op's usual lowering, by way of a twin with these operands and result types. Gives its results, or what a
    terminator gives."""
    op, values, twin = site.op, site.scope.values, copy.copy(site.op)
    given = dict(zip(op.uses(), operands, strict=True))

    def stand_in(use: Use) -> Use:
        other = copy.copy(use)
        other.value = copy.copy(use.value)
        values[other.value] = given[use]
        return other

    twin.operands = {name: list(map(stand_in, uses)) for name, uses in op.operands.items()}
    twin.results = [Value(value.name, value.span, type_, twin) for value, type_ in zip(op.results, types, strict=True)]
    outcome = site.scope.lower_op(twin)
    return outcome if op.row and op.row.terminator else [values[value] for value in twin.results]


class _Wave:
    def __init__(self, scope: Scope, plan: Plan) -> None:
        self._scope = scope
        self._plan = plan
        self._receivers = {
            use: result for op in plan.ops if is_carrier(op) for result, _, uses in carried(op) for use in uses
        }
        """The value whose form a use must take."""
        if plan.exit:
            self._receivers.update((use, value_of(use)) for use in plan.exit.uses())

    def whole(self, site: CodeSite, value: Value) -> Any:
        held, spreads = self._scope.values[value], self._plan.spreads(value)
        if spreads is None:
            return held
        shape = shape_of(value)
        site.note(
            f"{value.name} lies across the lanes, but {site.op.name} does not take it in that layout, so all"
            f" {math.prod(shape)} elements are read with v_readlane; a store to LDS and a load may cost less"
        )
        return gather(site, held.reg, shape, spreads[0])

    def fragment(self, site: CodeSite, value: Value, spread: Spread) -> Reg:
        held, spreads = self._scope.values[value], self._plan.spreads(value)
        if spreads and spread in spreads:
            first = sum(len(each.slots) for each in spreads[: spreads.index(spread)])
            return part_of(site, held.reg, first, len(spread.slots))
        if is_splat(value):
            return site.code.splat(site.code.extract(held.rows[0], 0), len(spread.slots))
        if spreads is None:
            site.note(f"each lane has all of {value.name}, and picks its fragment out of it through scratch memory")
        return deal(site, self.whole(site, value), element_of(value.type), spread)

    def _shaped_like(self, site: CodeSite, value: Value, receiver: Value | None) -> Any:
        spreads = self._plan.spreads(receiver) if receiver else None
        if spreads is None:
            return self.whole(site, value)
        return flat(chained(site, [self.fragment(site, value, spread) for spread in spreads]))

    def _ordinary(self, site: CodeSite) -> Any:
        """Also loops and choices, with their terminators, since those pass on whatever they get."""
        op = site.op
        if op.kind == "vector.mask":
            raise refusal(op, "its mask or its pass-through value lies across the lanes")
        operands = [self._shaped_like(site, value_of(use), self._receivers.get(use)) for use in op.uses()]
        outcome = _lower_on(site, operands, [_flat_type(value, self._plan.spreads(value)) for value in op.results])
        self._scope.values.update(zip(op.results, outcome or (), strict=False))
        return outcome

    def _contract(self, site: CodeSite) -> None:
        code, fit, result = site.code, self._plan.fits[site.op], site.op.results[0]
        instruction, spacing = fit.instruction, fit.instruction.d.spacing
        held = [self.fragment(site, value, spread) for value, spread in self._plan.operands(site.op)]
        if len(held) == ACC:
            slots = len(spread_of(fit, ACC, shape_of(result)).slots)
            held.append(Reg(site.types.element(result.type), slots).filled(0))
        fragments = [
            {
                tile: part_of(site, held[operand], place * layout.slots, layout.slots)
                for place, tile in enumerate(tiles(fit, operand))
            }
            for operand, layout in enumerate(instruction.layouts.values())
        ]
        unsigned = [fit.product.lhs.is_unsigned, fit.product.rhs.is_unsigned]
        for point in product(*map(range, fit.steps)):
            at = [tuple(step * (loop in loops) for loop, step in enumerate(point)) for loops in fit.product.indexing]
            acc = fragments[ACC][at[ACC]]
            spaced = code.shuffle(
                acc, None, [-1 if lane % spacing else lane // spacing for lane in range(acc.lanes * spacing)]
            )
            total = multiply_add(
                site, instruction, [fragments[LHS][at[LHS]], fragments[RHS][at[RHS]], spaced], unsigned
            )
            fragments[ACC][at[ACC]] = code.shuffle(total, None, range(0, total.lanes, spacing))
        self._scope.values[result] = flat(chained(site, list(fragments[ACC].values())))

    def _load(self, site: CodeSite, spread: Spread) -> Reg:
        base, *others = (self._scope.values[use.value] for use in site.op.uses())
        padding = others.pop().reg if site.op.has("padding") else None
        return load_fragment(site, base, regs(others), spread, padding)

    def _store(self, site: CodeSite) -> None:
        fragment, base, *indices = (self._scope.values[use.value] for use in site.op.uses())
        spread = self._plan.home(value_of(site.op.uses()[0]))
        assert spread
        store_fragment(site, fragment.reg, base, regs(indices), spread)

    def _source(self, site: CodeSite, value: Value, spread: Spread) -> Reg:
        if not shape_of(value):
            return site.code.splat(self._scope.values[value].reg, len(spread.slots))
        needed = traced(site.op.results[0], value, spread)
        assert needed
        return self.fragment(site, value, needed)

    def _compute(self, site: CodeSite, spread: Spread) -> Reg:
        op, operands = site.op, [self._source(site, value_of(use), spread) for use in site.op.uses()]
        if op.has_trait(Trait.MOVES_LANES):
            return operands[0]
        result: Rows = _lower_on(site, list(map(flat, operands)), [_flat_type(op.results[0], [spread])])[0]
        return result.reg

    def _produce(self, site: CodeSite) -> None:
        """A value that nothing wants, as when an instruction takes what it was widened from, is left out."""
        result, make = site.op.results[0], self._load if site.op.has_trait(Trait.READS) else self._compute
        parts = [make(site, spread) for spread in self._plan.spreads(result) or ()]
        self._scope.values[result] = flat(chained(site, parts)) if parts else None

    def replacement(self, op: Operation) -> Callable[[CodeSite], Any] | None:
        plan = self._plan
        if op in plan.fits:
            return self._contract
        makes_fragments = any(plan.spreads(value) is not None for value in op.results)
        if makes_fragments and not is_carrier(op):
            return self._produce
        if op.has_trait(Trait.WRITES) and is_plain_access(op) and plan.home(value_of(op.uses()[0])):
            return self._store
        meets = [value for use in op.uses() for value in (value_of(use), self._receivers.get(use)) if value]
        return self._ordinary if makes_fragments or any(plan.spreads(value) is not None for value in meets) else None


def _is_sound(op: Operation) -> bool:
    """Whether the op can be lowered as it is written. The walk refuses any other when it gets there."""
    is_typed = all(use.value and use.value.type == use.type for use in op.uses())
    return bool(op.row) and not op.broken and is_typed and op.kind in LOWERINGS


def _is_called(chunk: Chunk, function: Operation) -> bool:
    users = (user for placed in chunk.units() for user in placed.digest.symbol_users)
    return any(user.row and user[user.row.symbol] == symbol_name(function) for user in users)


def _pass_fragments(scope: Scope, plan: Plan) -> None:
    results = [value_of(use) for use in plan.exit.uses()] if plan.exit else []
    inputs, outputs = (
        tuple(_flat_type(each, plan.spreads(each)) for each in values) for values in (plan.parameters, results)
    )
    scope.signature = FunctionType(inputs, outputs if plan.exit else scope.signature.results)
    if names := [value.name for value in [*plan.parameters, *results] if plan.spreads(value)]:
        CodeSite(scope.function, scope).note(
            f"each lane passes only its own fragment of {joined(dict.fromkeys(names))}"
        )


def prepare(scope: Scope) -> None:
    options, function = scope.output.options, scope.function
    ops = list(function.walk())[1:]
    contractions = [op for op in ops if op.kind in CONTRACTIONS]
    if not options.wave or not options.target or not contractions:
        return
    if unsound := next((op for op in ops if not _is_sound(op)), None):
        raise refusal(unsound, f"{unsound.name} cannot be lowered" + " as it is written" * (unsound.kind in LOWERINGS))
    block, lanes = known_block_size(scope.output, function), options.target.wave_size
    if block and math.prod(block) % lanes:
        raise refusal(contractions[0], f"a block of {math.prod(block)} threads does not fill waves of {lanes} lanes")
    is_free = not is_kernel(scope.output, function) and not _is_called(scope.output.chunk, function)
    plan = Plan(function, options.target, options.row_major_matrices, is_free)
    if check_is_uniform(function, plan, lanes):
        CodeSite(function, scope).note(
            "this takes each quotient of a thread's number to be the same in all lanes of a wave"
        )
    if is_free:
        _pass_fragments(scope, plan)
    wave = _Wave(scope, plan)
    scope.replacements.update((op, lower) for op in ops if (lower := wave.replacement(op)))
