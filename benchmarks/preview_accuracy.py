"""Previews every function of some files, on the targets in turn, and holds what the preview says against LLVM's tools.

python -m benchmarks.preview_accuracy FILE...
"""

import sys
from collections import Counter
from pathlib import Path

from mlirvec.amdgpu.isa.explain import UNDESCRIBED, explain
from mlirvec.amdgpu.targets import TARGETS
from mlirvec.backend.compiler import Compiler
from mlirvec.dialects import read_program
from mlirvec.ide.gpu.assembly_text import assembly
from mlirvec.lowering.module import Options
from mlirvec.preview.build import preview, select_functions
from mlirvec.syntax.source import Source
from tests.support.isa_oracle import assembled, format_of
from tests.support.uniformity_oracle import divergence_pairs


def measure(compiler, path, target, tally):
    program = read_program(Source(path.read_bytes()))
    functions = select_functions(program)
    found = preview(compiler, program, functions, Options(target))
    for error in found.errors:
        if error.code == "back-end":
            tally["back-end failures"] += 1
            print(f"{path}:{error.line}: {error.message}")
    encoded = assembled("\n".join(assembly(found, program.source, is_brief=False)) + "\n", target.name)
    tally["functions"] += len(found.functions)
    tally["instructions"] += len(encoded)
    tally["instructions in no function"] += len(encoded) - sum(len(each.instructions) for each in found.functions)
    for text, encoding in encoded:
        claimed, explanation = explain(text)
        for fault, is_there in (
            ("wrong class", format_of(claimed) != encoding),
            ("undescribed", UNDESCRIBED in explanation),
        ):
            if is_there:
                tally[f"{fault}: {text.split()[0]}"] += 1
    kernels = {each.line for each in found.functions if each.kernel}
    for chunk, op in functions:
        first, last = (program.source.line_of(offset) + 1 for offset in chunk.locate(op, op.span))
        if any(first <= line <= last for line in kernels):
            for line, ours, theirs in divergence_pairs(program, chunk, op, target):
                tally["kernel values"] += 1
                if ours != theirs:
                    tally[f"only {'we hold' if ours else 'LLVM holds'} divergent"] += 1
                    print(f"{path}:{line}: {'divergent' if ours else 'uniform'}, but not for LLVM")


def main():
    tally, targets = Counter(), list(TARGETS.values())
    with Compiler(timeout=20) as compiler:
        for number, name in enumerate(sys.argv[1:]):
            measure(compiler, Path(name), targets[number % len(targets)], tally)
    for what, number in tally.items():
        print(f"{number:9,} {what}")


if __name__ == "__main__":
    main()
