"""Old spellings of the `vector` ops that MLIR 22 still has."""

from mlirvec.base.wording import joined
from mlirvec.dialects.vector.contractions import iteration_space
from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.spellings import OpText, Spelling, old
from mlirvec.ir.types import I1, VectorType


def dense_array(version: int, name: str, old_name: str = "") -> Spelling:
    """Finds the old spelling of a list, as an array of integer attributes."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        if name not in op.attributes:
            return None
        span = op.locate(name)
        if op.generic and text.at(span).startswith("["):
            edits = text.substitute((op.name_span[1], span[0]), rf"\b{old_name}(?=\s*=\s*$)", name) if old_name else []
            edits.append(Edit(span, f"array<i64: {joined(op[name])}>" if op[name] else "array<i64>"))
            return old(version, f"'{old_name or name}' as a plain list", f"write {name} = array<i64: …>", span, edits)
        edits = [] if op.generic else text.substitute(span, r"\s*:\s*[su]?i\d+", "")
        return old(version, "a type on the entries of this list", "leave it out", span, edits) if edits else None

    return find


def old_extract_type(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or len(op.written) > 1:
        return None
    span, result = op.locate("source"), op.type("result")
    fix = [Edit((span[0], span[0]), f"{result} from ")]
    return old(18, "vector.extract without its result type", f"write `{result} from` before this", span, fix)


def old_interleave_type(op: Operation, text: OpText) -> Diagnostic | None:
    if op.generic or len(op.written) > 1:
        return None
    span, result = op.locate("lhs"), op.type("result")
    fix = [Edit((span[1], span[1]), f" -> {result}")]
    return old(19, "vector.interleave without its result type", f"write `-> {result}` after this", span, fix)


def zero_rank_element(group: str) -> Spelling:
    """Finds a 0-D vector where `extract` now gives, or `insert` takes, a scalar."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        vector = op.type(group)
        if not isinstance(vector, VectorType) or vector.rank:
            return None
        scalar, element, fix = text.fresh("scalar"), vector.element, []
        if not op.generic and group == "result":
            position = text.at(op.locate("static_position"))
            extract = (
                f"{scalar} = vector.extract {text.operand('source')}{position} : {element} from {text.type('source')}"
            )
            fix = [text.before(extract), text.rewrite(f"vector.broadcast {scalar} : {element} to {vector}")]
        elif not op.generic:
            extract = f"{scalar} = vector.extract {text.operand('source')}[] : {element} from {vector}"
            fix = [text.before(extract), Edit(op.operand_span("source"), scalar), Edit(op.locate(group), str(element))]
        return old(21, f"a 0-D vector as the {group} of {op.name}", f"use the scalar {element}", op.locate(group), fix)

    return find


def implied_in_bounds(op: Operation, text: OpText) -> Diagnostic | None:
    if not op.generic or op["in_bounds"] is not None or op["permutation_map"] is None:
        return None
    entry = f", in_bounds = [{joined(['false'] * len(op['permutation_map'].results))}]"
    end = op.locate("permutation_map")[1]
    return old(19, "a generic transfer without 'in_bounds'", "add it", op.name_span, [Edit((end, end), entry)])


def iterator_strings(op: Operation, text: OpText) -> Diagnostic | None:
    span = op.locate("iterator_types")
    edits = text.substitute(span, r'"(\w+)"', r"#vector.iterator_type<\1>") if op.generic else []
    return (
        old(16, "a string as an iterator type in generic form", "write #vector.iterator_type<…>", span, edits)
        if edits
        else None
    )


def contract_masks(op: Operation, text: OpText) -> Diagnostic | None:
    """Each operand's mask is spread over the iteration space, and `vector.mask` gets the lanes that both set."""
    if not op.has("rhs_mask"):
        return None
    span = (op.operand_span("lhs_mask")[0], op.operand_span("rhs_mask")[1])
    what, advice = "a mask for each operand of vector.contract", "put the op inside vector.mask"
    if op.generic or not op.annotation:
        return old(17, what, advice, span)
    sizes = iteration_space(op)
    space, loops = VectorType.of(sizes, I1), range(len(sizes))
    statements = []
    for side, indexing in zip(("lhs", "rhs"), op["indexing_maps"], strict=False):
        order = [loop for loop in loops if loop not in indexing.selected] + indexing.selected
        wide, name = VectorType.of((sizes[loop] for loop in order), I1), text.fresh(f"{side}_wide")
        permutation = [order.index(loop) for loop in loops]
        statements += [
            f"{name} = vector.broadcast {text.operand(side + '_mask')} : {op.type(side + '_mask')} to {wide}",
            f"{text.fresh(side + '_lanes')} = vector.transpose {name}, {permutation} : {wide} to {space}",
        ]
    mask = text.fresh("mask")
    statements.append(f"{mask} = arith.andi {text.fresh('lhs_lanes')}, {text.fresh('rhs_lanes')} : {space}")
    start, end = op.name_span[0], op.annotation[1]
    fix = [
        text.before(*statements),
        Edit((start, start), f"vector.mask {mask} {{ "),
        Edit((op.operand_span("acc")[1], span[1]), ""),
        Edit((end, end), f" }} : {space} -> {text.type('result')}"),
    ]
    return old(17, what, advice, span, fix)
