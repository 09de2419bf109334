"""`vector-eval`: one run of one file."""

import argparse
import io
import json
import math
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TextIO

import numpy as np

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.cli.common import FINE, INPUT_ERROR, INTERRUPTED, WRONG_CALL, Refusal, cause_of, read_raw, to_source
from mlirvec.cli.report import as_json, place, printable, render
from mlirvec.cli.watching import Progress, Tracer
from mlirvec.dialects import read_program
from mlirvec.ide.grids import provenance_text
from mlirvec.interpreter.arguments import example, parse_argument
from mlirvec.interpreter.arrays import contents, to_array
from mlirvec.interpreter.entry import Entry, NoEntry, errors_of, find_entries, run
from mlirvec.interpreter.faults import Fault, Interrupted
from mlirvec.interpreter.machine import Settings, Site
from mlirvec.interpreter.memory import MemRef, is_freed
from mlirvec.interpreter.printing import BYTES_PER_PRINTED_LANE, show
from mlirvec.interpreter.provenance import provenance
from mlirvec.interpreter.values import Lanes
from mlirvec.ir.diagnostics import Diagnostic, count
from mlirvec.ir.program import Program
from mlirvec.ir.types import Type, joined

Named = list[tuple[str, Any, Type]]


class HasErrors(Exception):
    def __init__(self, name: str, program: Program, errors: Sequence[Diagnostic]) -> None:
        self.name, self.program, self.errors = name, program, errors

    def report(self) -> int:
        for error in self.errors:
            print(render(self.name, self.program.source, error), file=sys.stderr)
        return INTERRUPTED if self.errors[0].code == Interrupted.code else INPUT_ERROR


def settings_of(options: argparse.Namespace) -> Settings:
    limits = {
        "max_steps": options.max_steps,
        "max_depth": options.max_depth,
        "max_memory": options.max_memory and options.max_memory << 20,
    }
    given = {name: limit for name, limit in limits.items() if limit is not None}
    return Settings(
        options.vscale, options.matrix_layout == "row-major", options.hex, target=TARGETS[options.target], **given
    )


def open_entry(name: str, entry_name: str | None) -> Entry:
    program = read_program(to_source(name, read_raw(name)))
    try:
        entry, *others = find_entries(program, entry_name)
    except NoEntry as error:
        # An error may be why there is no function.
        if errors := errors_of(program):
            raise HasErrors(name, program, errors) from None
        raise Refusal(name, printable(str(error)), WRONG_CALL if entry_name else INPUT_ERROR) from None
    if errors := entry.errors():
        raise HasErrors(name, program, errors)
    if others:
        where = place(name, program.source, entry.chunk.locate(entry.function, entry.function.name_span)[0])
        print(f"{where}: note: this is the first of {len(others) + 1} functions of that name", file=sys.stderr)
    return entry


def _arguments(options: argparse.Namespace, entry: Entry, site: Site) -> list[Any]:
    if len(options.arg) != len(entry.parameters):
        signature = joined(f"{parameter.name}: {parameter.type}" for parameter in entry.parameters)
        call = ["vector-eval", options.file, *(["--entry", entry.name] if options.entry else [])]
        call += [word for parameter in entry.parameters for word in ("--arg", example(site, parameter.type))]
        message = (
            f"@{entry.name}({signature}) takes {count(len(entry.parameters), 'argument')}, but gets {len(options.arg)}"
        )
        raise Refusal(options.file, printable(f"{message}; try: {shlex.join(call)}"))
    values = []
    for text, parameter in zip(options.arg, entry.parameters, strict=True):
        try:
            values.append(parse_argument(site, text, parameter.type))
        except ValueError as error:
            raise Refusal(
                options.file, printable(f"--arg {text[:40]} does not suit {parameter.name}: {error}")
            ) from None
    return values


def _plain(item: Any) -> Any:
    """JSON has no words for infinity and NaN."""
    if isinstance(item, list):
        return [_plain(each) for each in item]
    return str(item) if isinstance(item, float) and not math.isfinite(item) else item


def _exported(value: Any, type_: Type) -> Any:
    """In a dtype that NumPy has without ml_dtypes."""
    array = np.asanyarray(to_array(value, type_))
    return array if array.dtype.type.__module__ == "numpy" else array.astype(np.float32)


def _json_values(values: Named) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "type": str(type_),
            "value": None if is_freed(value) else _plain(_exported(value, type_).tolist()),
        }
        for name, value, type_ in values
    ]


def _save(path: str, values: Named) -> None:
    import zipfile  # Seldom needed.

    arrays: dict[str, Any] = {}
    for name, value, type_ in (entry for entry in values if not is_freed(entry[1])):
        array, key = _exported(value, type_), name.removeprefix("%")
        arrays[key] = np.ma.getdata(array).astype(str) if array.dtype == object else np.ma.getdata(array)
        if np.ma.is_masked(array):
            arrays[f"{key}_poison"] = np.ma.getmaskarray(array)
    try:
        # `np.savez` takes the names as keywords, of which it reserves some.
        with zipfile.ZipFile(path, "w") as archive:
            for key, array in arrays.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    except OSError as error:
        raise Refusal(path, f"cannot write it: {cause_of(error)}") from None


def _engine(options: argparse.Namespace, entry: Entry) -> Callable[[Site, Sequence[Any]], Sequence[Any]]:
    if options.engine == "numpy":
        return run
    from mlirvec.lowering.host import run_native  # LLVM takes long to load.

    return partial(run_native, entry)


def _run(options: argparse.Namespace, output: TextIO) -> tuple[Named, Named]:
    """The results, and the memref arguments."""
    settings = settings_of(options)
    entry = open_entry(options.file, options.entry)
    progress = Progress(options.file, entry)
    listeners = [Tracer(entry, options.hex)] if options.trace else []
    try:
        site = entry.start(settings, progress.around(output.write), listeners, None if options.trace else progress.show)
        arguments = _arguments(options, entry, site)
        returned = zip(_engine(options, entry)(site, arguments), entry.signature.results, strict=True)
        results: Named = [(f"result{number}", value, type_) for number, (value, type_) in enumerate(returned)]
        pairs = zip(entry.parameters, arguments, strict=True)
        buffers: Named = [(each.name, value, each.type) for each, value in pairs if isinstance(value, MemRef)]
        # What would stop the printing of a value is a fault of the run.
        for _, value, _ in results + buffers:
            if isinstance(value, Lanes | MemRef) and not is_freed(value):
                site.machine.check_size(value.shape, BYTES_PER_PRINTED_LANE)
                contents(value)
    except Fault as fault:
        raise HasErrors(options.file, entry.program, [entry.describe(fault)]) from None
    finally:
        progress.clear()
    return results, buffers


def run_file(options: argparse.Namespace) -> int:
    output = io.StringIO() if options.json else sys.stdout
    results: Named = []
    buffers: Named = []
    status, errors = FINE, []
    try:
        results, buffers = _run(options, output)
    except HasErrors as failure:
        sys.stdout.flush()
        status, errors = (
            failure.report(),
            [as_json(failure.name, failure.program.source, each) for each in failure.errors],
        )
    with np.errstate(all="ignore"):
        if isinstance(output, io.StringIO):
            values = {"results": _json_values(results), "arguments": _json_values(buffers)}
            print(json.dumps({"output": output.getvalue(), **values, "errors": errors}))
        else:
            for _, value, type_ in results:
                print(show(value, type_, options.hex))
            for name, value, type_ in buffers:
                print(f"{name} = {show(value, type_, options.hex)}")
        if options.save and status == FINE:
            _save(options.save, results + buffers)
    return status


def show_provenance(options: argparse.Namespace) -> int:
    settings, program = settings_of(options), read_program(to_source(options.file, read_raw(options.file)))
    if errors := errors_of(program):
        return HasErrors(options.file, program, errors).report()
    try:
        roots = (
            [(entry.chunk, entry.function) for entry in find_entries(program, options.entry)] if options.entry else []
        )
    except NoEntry as error:
        raise Refusal(options.file, printable(str(error))) from None
    for chunk, root in roots or [(chunk, placed.unit.root) for chunk, placed in program.units()]:
        for op in root.walk():
            for found in provenance(chunk, op, settings):
                print(f"{place(options.file, program.source, chunk.locate(op, op.name_span)[0])}: {op.name}")
                print(provenance_text(found))
    return FINE
