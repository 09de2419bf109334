"""`vector-lower --draw` and `--layouts`: which lane and register holds each element of a matrix."""

import json
from collections.abc import Iterable, Iterator

from mlirvec.amdgpu.matrix.drawing import as_data, draw
from mlirvec.amdgpu.matrix.fitting import verdict
from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS, Target
from mlirvec.base.wording import did_you_mean, joined, nearest
from mlirvec.cli.status import FINE, Refusal
from mlirvec.ide.gpu.assembly_text import comment
from mlirvec.ide.terminal import printable
from mlirvec.ir.operations import Operation


def draw_instruction(name: str, target: Target, wants_json: bool) -> int:
    known = {each.name: each for each in reversed(instructions(target))}
    if name == "list":
        print(json.dumps(sorted(known)) if wants_json else "\n".join(map(comment, sorted(known))))
    elif name in known:
        print(
            json.dumps(as_data(known[name])) if wants_json else "\n".join(map(comment, draw(known[name]).split("\n")))
        )
    else:
        others = [other.name for other in TARGETS.values() if any(each.name == name for each in instructions(other))]
        hint = f"; it is on {joined(others)}" if others else did_you_mean(nearest(name, known))
        message = f"{target.name} has no matrix instruction {name}{hint or '; `--draw list` names those it has'}"
        raise Refusal("vector-lower", printable(message))
    return FINE


def layouts_of(functions: Iterable[Operation], target: Target, row_major: bool) -> Iterator[str]:
    verdicts = (verdict(op, target, row_major) for function in functions for op in function.walk())
    found = {each.instruction.name: each.instruction for each in verdicts if each and each.instruction}
    if not found:
        yield comment("no op here has a matrix instruction to draw")
    for instruction in found.values():
        yield ""
        yield from map(comment, draw(instruction).split("\n"))
