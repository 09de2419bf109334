"""Evaluators of `cf`."""

from collections.abc import Sequence
from typing import Any

from mlirvec.dialects.shared.jumps import branch_arguments
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Jump
from mlirvec.interpreter.launch.forms import (
    decided_by,
    once_for_each_value,
)
from mlirvec.numerics.faults import AssertionFailed, CannotRun
from mlirvec.numerics.formats import integers_of
from mlirvec.numerics.lanes import (
    Lanes,
    as_int,
)


@evaluates("cf.assert", threads=once_for_each_value)
def _assert(site: Site, condition: Lanes) -> None:
    if not as_int(condition, "the condition"):
        raise AssertionFailed(f"assertion failed: {site['msg']}")


def _jump(site: Site, successor: int, arguments: Sequence[Any]) -> Jump:
    block = site.op.successors[successor].block
    if block is None:
        raise CannotRun("this branch has no block to go to")
    return Jump(block, arguments)


@evaluates("cf.br")
def _br(site: Site, arguments: list[Any]) -> Jump:
    return _jump(site, 0, arguments)


@evaluates("cf.cond_br", threads=decided_by(0))
def _cond_br(site: Site, condition: Lanes, then: list[Any], otherwise: list[Any]) -> Jump:
    return _jump(site, 0, then) if as_int(condition, "the condition") else _jump(site, 1, otherwise)


@evaluates("cf.switch", threads=decided_by(0))
def _switch(site: Site, flag: Lanes, default: list[Any], of_cases: list[Any]) -> Jump:
    number, mask = as_int(flag, "the flag"), integers_of(site.op.type("flag")).mask
    remaining = iter(of_cases)
    for position, (case, uses) in enumerate(zip(site["case_values"], branch_arguments(site.op)[1:], strict=True), 1):
        arguments = [next(remaining) for _ in uses]
        if (case - number) & mask == 0:
            return _jump(site, position, arguments)
    return _jump(site, 0, default)
