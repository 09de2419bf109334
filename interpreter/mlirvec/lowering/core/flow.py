"""Loops and choices that carry MLIR values."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.ir.types import Type
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.llvm.code import Label, Reg, i64

Bounds = tuple[Reg, Reg, Reg]
"""The first index, the end and the step."""
Body = Callable[[list[Reg], Sequence[Any]], Sequence[Any] | None]
"""A loop's body: it takes the indices and the carried values, and gives the next carried values."""


def loops(
    site: CodeSite, nest: Sequence[Bounds], body: Body, carried: Sequence[Any] = (), types: Sequence[Type] = (),
    signed: bool = True,
) -> Sequence[Any]:  # fmt: skip
    """The first bounds are those of the outermost loop."""
    if not nest:
        return body([], carried) or ()
    code, (first, end, step) = site.code, nest[0]
    header = code.label([first, *site.types.slots(types)])
    code.jump(header, [first, *site.types.flatten(carried, types)])
    index, *flat = code.begin(header)
    carried = site.types.assemble(code, flat, types)
    inside, after = code.branch(code.compare("slt" if signed else "ult", index, end))
    code.begin(inside)
    updated = loops(site, nest[1:], lambda inner, values: body([index, *inner], values), carried, types)
    following = code.binary("add nsw" if signed and index.width == 64 else "add", index, step)
    code.jump(header, [following, *site.types.flatten(updated, types)])
    code.begin(after)
    return carried


def over(site: CodeSite, sizes: Sequence[Reg], body: Callable[[list[Reg]], None]) -> None:
    """Writes loops that run the body at each point of a box, in row-major order."""
    loops(site, [(i64(0), size, i64(1)) for size in sizes], lambda point, _: body(point))


def merge(
    site: CodeSite, arms: Sequence[tuple[Label, Callable[[], Sequence[Any]]]], types: Sequence[Type]
) -> Sequence[Any]:
    """Fills each block by its function, and goes on with the values of the one that ran."""
    code = site.code
    after = code.label(site.types.slots(types))
    for label, arm in arms:
        code.begin(label)
        code.jump(after, site.types.flatten(arm(), types))
    return site.types.assemble(code, code.begin(after), types)


def if_else(site: CodeSite, condition: Reg) -> Sequence[Any]:
    """Writes a choice between the op's regions `then` and `else`."""
    taken, other = site.code.branch(condition)
    return merge(site, [(taken, lambda: site.inline("then")), (other, lambda: site.inline("else"))], site.result_types)


def switch(site: CodeSite, flag: Reg, cases: Sequence[int]) -> list[Label]:
    """To new blocks: the default, then one for each case. Of equal cases the first counts."""
    labels = [site.code.label() for _ in range(len(cases) + 1)]
    targets = {flag.filled(case): label for case, label in reversed(list(zip(cases, labels[1:], strict=True)))}
    table = " ".join(f"{case}, label %{label.name}" for case, label in targets.items())
    site.code.do(f"switch {flag}, label %{labels[0].name} [ {table} ]")
    return labels
