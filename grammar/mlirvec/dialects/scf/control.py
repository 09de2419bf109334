"""The loops and branches of `scf`."""

from collections.abc import Sequence

from mlirvec.base.wording import count
from mlirvec.dialects.scf.upgrades import merge_old_reductions, old_reductions
from mlirvec.dialects.shared.checks import check_length, check_mixed, results_of, spread_signature, verify_else
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.dialects.shared.properties import flag, integers
from mlirvec.ir.attributes import ArrayAttribute
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row, TypeList
from mlirvec.ir.schema.spellings import newer_attribute, renamed
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, Type

_YIELD = ("scf.yield",)


def _yielding(field: str = "body", arguments: TypeList = lambda op: (), arity: str = "") -> Body:
    return Body(field, arguments, _YIELD, results_of, implicit_terminator=True, arity=arity)


def _verify_index_switch(op: Operation) -> None:
    cases = op["cases"]
    if len(cases) != len(op.regions) - 1:
        raise Violation(
            "region-count", f"this lists {count(len(cases), 'case')}, but has regions for {len(op.regions) - 1}"
        )
    if repeated := [case for case in cases if cases.count(case) > 1]:
        raise Violation("duplicate-case", f"the case {repeated[0]} occurs twice", "cases")


def _verify_parallel(op: Operation) -> None:
    sizes = [len(op.operands[name]) for name in ("lower", "upper", "step")]
    if not sizes[0] or len(set(sizes)) > 1:
        message = (
            "there must be a lower bound, an upper bound and a step for each of one or more loops, not {}, {} and {}"
        )
        raise Violation("operand-count", message.format(*sizes))


def _verify_parallel_steps(op: Operation) -> None:
    for use in op.operands["step"]:
        if (step := constant_integer(use)) is not None and step <= 0:
            raise Violation("loop-step", f"a step must be positive, but {use} is {step}", use.span)


def _verify_reduce(op: Operation) -> None:
    types = op.types["operands"]
    if len(op.regions) != len(types):
        raise Violation(
            "region-count", f"each of the {count(len(types), 'value')} needs a region, but the op has {len(op.regions)}"
        )


def _verify_reducers(op: Operation) -> None:
    for region, type_ in zip(op.regions, op.types["operands"], strict=True):
        block = region.blocks[0]
        if [argument.type for argument in block.arguments] != [type_, type_]:
            raise Violation("region-arguments", f"this region takes two arguments of type {type_}", block.span)
        if (last := block.terminator) and not last.broken:
            check_passed(last.uses(), [type_], "yield-mismatch", "the enclosing scf.reduce", last.name_span)


def _fill_normalised_bounds(op: Operation) -> None:
    """`in (…)` gives upper bounds alone."""
    if "staticLowerBound" not in op.attributes:
        loops = len(op["staticUpperBound"])
        op.properties.update(staticLowerBound=(0,) * loops, staticStep=(1,) * loops)


def _verify_forall(op: Operation) -> None:
    loops = len(op["staticUpperBound"])
    for name, group in (("staticLowerBound", "lower"), ("staticUpperBound", "upper"), ("staticStep", "step")):
        check_length(op, name, loops, "one for each loop")
        check_mixed(op, name, group)
    mapping = op["mapping"]
    # A mapping may end with a mask, which belongs to no loop.
    mapped = [item for item in mapping.items if "mask" not in str(item)] if isinstance(mapping, ArrayAttribute) else []
    if mapped and len(mapped) != loops:
        raise Violation(
            "list-length", f"the mapping needs {count(loops, 'entry')}, one for each loop, but has {len(mapped)}"
        )


def _verify_in_parallel(op: Operation) -> None:
    loop = op.parent
    assert loop
    if loop.broken or not loop.row:
        return
    outputs = loop.regions[0].blocks[0].arguments[len(loop["staticUpperBound"]) :]
    for inner in op.children():
        if not inner.row or inner.broken or inner.kind != "tensor.parallel_insert_slice":
            continue
        destination = inner.operands["destination"][0]
        if destination.value and destination.value not in outputs:
            raise Violation("misplaced-op", f"{destination} is not one of the loop's shared_outs", destination.span)


def _indices_and_results(loops: int, op: Operation) -> Sequence[Type]:
    return [INDEX] * loops + list(results_of(op))


_REDUCE = Row(
    "scf.reduce", "Ends the body of a parallel loop, and says how each value joins its reduction.",
    "operands*: any ->", "| operands", verify=_verify_reduce, verify_in_context=_verify_reducers, terminator=True,
    parents=("scf.parallel",), bodies=[Body(arguments=None, terminators=("scf.reduce.return",), arity="*")],
)  # fmt: skip

ROWS = [
    Row(
        "scf.for", "A counted loop that may carry values from one trip to the next.",
        "lower: =step, upper: =step, step: counter, init*: =results -> results*: any", "results",
        [flag("unsignedCmp", "unsigned")], {"step": lambda op: op.types.get("step", INDEX)},
        bodies=[_yielding(arguments=lambda op: [op.type("step"), *results_of(op)])], traits=Trait.COUNTED,
    ),
    Row(
        "scf.if", "Runs one of two regions.", "condition: i1 -> results*: any", "results", verify=verify_else,
        bodies=[_yielding("then"), _yielding("else", arity="?")], traits=Trait.BRANCH,
    ),
    Row(
        "scf.while", "Runs its first region, and while that says so the second and then the first again.",
        "init*: any -> results*: any", "init results",
        prepare=lambda op: spread_signature(op, len(op.operands["init"])),
        bodies=[
            Body("before", lambda op: op.types["init"], ("scf.condition",), results_of),
            Body("after", results_of, _YIELD, lambda op: op.types["init"]),
        ], traits=Trait.LOOP,
    ),
    Row(
        "scf.condition", "Says whether a while loop goes on, and with which values.", "condition: i1,"
        " operands*: any ->",
        "operands", terminator=True, parents=("scf.while",),
    ),
    Row(
        "scf.yield", "Ends a region, and passes on its values.", "results*: any ->", "results", terminator=True,
        parents=("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch"),
    ),
    Row(
        "scf.execute_region", "Runs its region once; the region may have several blocks.", "-> results*: any",
        "results",
        bodies=[Body(terminators=None, yields=results_of, single_block=False)], traits=Trait.SCOPE,
    ),
    Row(
        "scf.index_switch", "Runs the region of the matching case, or the default.", "operand: index -> results*: any",
        "results", [Property("cases", decoders.integers, ())], verify=_verify_index_switch,
        bodies=[_yielding("default"), _yielding("case", arity="*")], traits=Trait.BRANCH,
    ),
    Row(
        "scf.parallel", "A nest of loops whose trips may run in any order, with reductions.",
        "lower*: index, upper*: index, step*: index, init*: =results -> results*: any", "results",
        [flag("unsignedCmp", "unsigned")], prepare=lambda op: merge_old_reductions(op, _REDUCE),
        verify=_verify_parallel, verify_in_context=_verify_parallel_steps,
        spellings=[old_reductions, newer_attribute("unsignedCmp")],
        bodies=[Body("body", lambda op: [INDEX] * len(op.operands["step"]), ("scf.reduce",), results_of, True)],
        traits=Trait.PARALLEL,
    ),
    _REDUCE,
    Row(
        "scf.reduce.return", "Gives the combination of two values of a reduction.", "result@results: any ->", "result",
        terminator=True, parents=("scf.reduce",),
    ),
    Row(
        "scf.forall", "A nest of loops whose trips each fill a part of shared tensors.",
        "lower*: index, upper*: index, step*: index, init*: =results -> results*: tensor", "results",
        [
            Property("staticLowerBound", decoders.integers, (), "lower"),
            integers("staticUpperBound", "upper"),
            Property("staticStep", decoders.integers, (), "step"),
            Property("mapping", decoders.anything, None),
        ],
        prepare=_fill_normalised_bounds, verify=_verify_forall,
        bodies=[
            Body(
                arguments=lambda op: _indices_and_results(len(op["staticUpperBound"]), op),
                terminators=("scf.forall.in_parallel",), implicit_terminator=True,
            )
        ],
        aliases=("scf.foreach_thread",), spellings=[renamed(17, "scf.foreach_thread")], traits=Trait.PARALLEL,
    ),
    Row(
        "scf.forall.in_parallel", "Ends the body of a forall, and holds its writes to the shared tensors.",
        verify_in_context=_verify_in_parallel, bodies=[Body()], terminator=True, parents=("scf.forall",),
        aliases=("scf.foreach_thread.perform_concurrently",),
        spellings=[renamed(17, "scf.foreach_thread.perform_concurrently")],
    ),
]  # fmt: skip
