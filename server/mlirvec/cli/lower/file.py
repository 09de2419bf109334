"""`vector-lower`: one file."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Sequence

from mlirvec.amdgpu.choosing import target_for
from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.backend.compiler import BackEndFailure, Compiler
from mlirvec.base.wording import did_you_mean, nearest
from mlirvec.cli.files import read_raw, to_source
from mlirvec.cli.lower.layouts import layouts_of
from mlirvec.cli.report import render
from mlirvec.cli.status import FINE, INPUT_ERROR, WRONG_CALL, Refusal
from mlirvec.dialects import read_to_run
from mlirvec.dialects.shared.compilers import dispatch_of
from mlirvec.ide.gpu.assembly_text import assembly, side_by_side
from mlirvec.ide.terminal import printable
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import symbol_name
from mlirvec.ir.program.program import Program
from mlirvec.lowering.module import Options
from mlirvec.preview.build import Selection, lower_selection, preview, select_functions
from mlirvec.preview.records import Remark, as_json

_NAME = re.compile(rb'"?[\w.]*"?')


def _errors_in_text(program: Program, functions: Selection) -> list[Diagnostic]:
    """Gives the errors in the functions' chunks, or in the whole file if there are no functions."""
    spans = {chunk.span for chunk, _ in functions} or {(0, len(program.source.text))}
    errors = (found for found in program.diagnostics() if found.severity == "error")
    return [found for found in errors if any(start <= found.span[0] <= end for start, end in spans)]


def _report(name: str, program: Program, in_text: Sequence[Diagnostic], remarks: Iterable[Remark]) -> int:
    source = program.source
    errors = {(found.span[0], found.message): found for found in in_text}
    for remark in remarks:
        word = _NAME.match(source.text, source.offset(remark.line - 1, remark.column - 1))
        assert word
        errors.setdefault((word.start(), remark.message), Diagnostic(remark.code, remark.message, word.span()))
    for key in sorted(errors):
        print(render(name, source, errors[key]), file=sys.stderr)
    return INPUT_ERROR if errors else FINE


def _nothing_to_lower(options: argparse.Namespace, program: Program) -> Refusal:
    names = [f"@{symbol_name(op)}" for _, op in select_functions(program)]
    if not names:
        message = (
            "the file has no function with a body to lower" if program.source.text.strip() else "the file is empty"
        )
        return Refusal(options.file, message, INPUT_ERROR)
    wanted = f"@{options.entry.removeprefix('@')}"
    message = f"there is no function {wanted} with a body{did_you_mean(nearest(wanted, names))}"
    return Refusal(options.file, printable(message), WRONG_CALL)


def _own_target(functions: Selection) -> str:
    """That of the first dispatch."""
    dispatches = (dispatch for each in functions if (dispatch := dispatch_of(*each)))
    return next((target_for(dispatch, DEFAULT_TARGET).value for dispatch in dispatches), DEFAULT_TARGET).name


def _settings(options: argparse.Namespace, target: str) -> Options:
    return Options(TARGETS[target], options.vscale, options.wave, options.matrix_layout == "row-major")


def _print_llvm(
    options: argparse.Namespace, compiler: Compiler, program: Program, functions: Selection
) -> list[Remark]:
    parts, errors = lower_selection(program, functions, _settings(options, options.target))
    modules = [part.lowered.llvm for part in parts]
    try:
        print(compiler.link(modules, TARGETS[options.target]) if len(modules) > 1 else "".join(modules), end="")
    except BackEndFailure as failure:
        raise Refusal(options.file, printable(f"LLVM's back end {failure}"), INPUT_ERROR) from None
    return errors


def _print_isa(options: argparse.Namespace, compiler: Compiler, program: Program, functions: Selection) -> list[Remark]:
    settings = [_settings(options, target) for target in (options.target, options.compare) if target]
    previews = [preview(compiler, program, functions, each, is_thorough=True) for each in settings]
    lines: Iterable[str]
    if options.json:
        lines = [json.dumps(as_json(tuple(previews) if options.compare else previews[0]), indent=1)]
    elif options.compare:
        lines = side_by_side(previews[0], previews[1], program.source)
    else:
        lines = list(assembly(previews[0], program.source, options.brief))
        if options.layouts:
            lines += layouts_of((op for _, op in functions), TARGETS[options.target], settings[0].row_major_matrices)
    print("\n".join(lines))
    return [error for each in previews for error in each.errors]


def lower_file(options: argparse.Namespace, compiler: Compiler) -> int:
    program = read_to_run(to_source(options.file, read_raw(options.file)))
    functions = select_functions(program, options.entry)
    in_text = _errors_in_text(program, functions if options.entry else [])
    # An error may be why there is no function.
    if not functions and not in_text:
        raise _nothing_to_lower(options, program)
    options.target = options.target or _own_target(functions)
    show = _print_llvm if options.emit == "llvm" else _print_isa
    remarks = show(options, compiler, program, functions)
    sys.stdout.flush()
    return _report(options.file, program, in_text, remarks)
