"""What LLVM's uniformity analysis says of a lowered function, beside what ours says."""

import re
import subprocess

from mlirvec.analysis.uniformity import divergence
from mlirvec.lowering.module import Options, lower


def divergence_pairs(program, chunk, function, target):
    """For each `arith` op that has instructions of its own: its line, and whether we and LLVM hold it divergent."""
    lowered = lower(program, chunk, [function], Options(target))
    passes = "-passes=sroa,amdgpu-promote-kernel-arguments,infer-address-spaces,print<uniformity>"
    line = ["opt-22", f"-mcpu={target.name}", passes, "-S"]
    done = subprocess.run(line, input=lowered.llvm, capture_output=True, text=True, timeout=60, check=True)
    places = {
        key: (int(a), int(b))
        for key, a, b in re.findall(r"(!\d+) = !DILocation\(line: (\d+), column: (\d+)", done.stdout)
    }
    theirs = {places[key]: False for key in re.findall(r"(?m)^  %.* !dbg (!\d+)", done.stdout)}
    theirs |= {places[key]: True for key in re.findall(r"(?m)^ *DIVERGENT: +%.* !dbg (!\d+)", done.stderr)}
    ours = {
        value: origin
        for each in lowered.functions
        for value, origin in divergence(chunk, each.op, each.is_kernel).items()
    }
    return [
        (place[0], ours[op.results[0]] is not None, theirs[place])
        for place, op in lowered.ops.items()
        if op.kind.startswith("arith.") and place in theirs and op.results[0] in ours
    ]
