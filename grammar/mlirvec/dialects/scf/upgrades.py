"""Up to MLIR 17, a parallel loop had one `scf.reduce` for each result, anywhere in its body, and ended with a yield."""

from mlirvec.base.wording import joined
from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.rows import Row
from mlirvec.ir.schema.spellings import OpText, old

_OLD_OPS = "old_ops"


def merge_old_reductions(loop: Operation, reduce: Row) -> None:
    blocks = loop.regions[0].blocks if loop.regions else []
    if len(blocks) != 1 or not blocks[0].ops:
        return
    ops = blocks[0].ops
    ends_with_yield = ops[-1].kind == "scf.yield" and not ops[-1].uses()
    reductions = [
        op
        for op in ops
        if op.kind == "scf.reduce" and not op.broken and len(op.uses()) == len(op.regions) == 1
        if (ends_with_yield if op.generic else op.annotation)
    ]
    old_ops = reductions + ([ops[-1]] if ends_with_yield else [])
    loop.properties[_OLD_OPS] = old_ops
    ops[:] = [op for op in ops if op not in old_ops]
    if old_ops:
        merged = Operation(reduce.name, reduce, old_ops[0].span, old_ops[0].name_span)
        merged.block = blocks[0]
        merged.operands = {"operands": [op.uses()[0] for op in reductions]}
        merged.written = [written for op in reductions for written in op.written]
        merged.regions = [op.regions[0] for op in reductions]
        for region in merged.regions:
            region.op = merged
        ops.append(merged)


def old_reductions(loop: Operation, text: OpText) -> Diagnostic | None:
    old_ops: list[Operation] = loop.properties.get(_OLD_OPS, [])
    if not old_ops:
        return None
    reductions = [op for op in old_ops if op.regions]
    uses = [op.uses()[0] for op in reductions]
    merged = "scf.reduce"
    if reductions:
        regions = joined(text.at(op.regions[0].span) for op in reductions)
        merged += f"({joined(uses)} : {joined(use.type for use in uses)}) {regions}"
    last = max([*old_ops, *loop.children()], key=lambda op: op.span[1])
    fix = [Edit(text.whole_lines(op.span), "") for op in old_ops if op is not last]
    if last in old_ops:
        fix.append(Edit(last.span, merged))
    else:
        fix.append(Edit((last.span[1], last.span[1]), f"\n{text.indent(last.span[0])}{merged}"))
    advice = "end the body with one scf.reduce(%a, %b : types) that has a region for each value"
    return old(18, "this way to end scf.parallel", advice, old_ops[0].name_span, fix)
