"""Takes a mutant through each part of the product, in this process and on small budgets.

A stage gives a word for how far the mutant got. Any exception that leaves one is a fault of the product.
"""

import io
import json
import random
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from llvmlite import binding

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.analysis.comparison import search
from mlirvec.analysis.comparison.files import functions_of
from mlirvec.cli.debug.opening import open_launch
from mlirvec.cli.evaluate import main as vector_eval
from mlirvec.cli.report import as_json, render
from mlirvec.cli.status import Refusal
from mlirvec.dap import session
from mlirvec.debugger.checkpoints import Checkpoints
from mlirvec.dialects import read_program
from mlirvec.ide.upgrade import upgraded
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.dispatch.arguments import read_all
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.arguments import parse_argument, samples
from mlirvec.interpreter.io.pointers import takes_memory
from mlirvec.interpreter.io.printing import show
from mlirvec.ir.program.program import Program
from mlirvec.lowering.module import Options, lower, lowerable_functions
from mlirvec.numerics.faults import CannotRun, Fault
from mlirvec.syntax.source import Source

STEPS, MEBIBYTES = 3000, 8


def check(text: bytes) -> Program | None:
    """The program, if it has no error."""
    program = read_program(Source(text))
    found = program.diagnostics()
    for each in found:
        assert 0 <= each.span[0] <= each.span[1] <= len(text), f"{each.code} lies outside the text"
        render("-", program.source, each)
        as_json("-", program.source, each)
    if any(each.fix for each in found):
        upgraded(program).diagnostics()
    return None if any(each.severity == "error" for each in found) else program


@dataclass(frozen=True)
class Subject:
    """A mutant without errors, and how to run it."""

    original: bytes
    entry: Entry
    settings: RunSettings
    chance: random.Random
    folder: Path

    @property
    def text(self) -> bytes:
        return self.entry.program.source.text

    def saved(self, name: str, text: bytes) -> str:
        (self.folder / name).write_bytes(text)
        return str(self.folder / name)

    def arguments(self) -> list[str]:
        parameters = self.entry.parameters
        texts = samples(self.entry.start(self.settings, str), parameters)
        pairs = zip(texts, parameters, strict=True)
        return ["dense<1> : tensor<512xi32>" if takes_memory(each.type) else text for text, each in pairs]

    def some_of(self, *flags: str) -> list[str]:
        return [flag for flag in flags if self.chance.random() < 0.3]


def subject_of(original: bytes, program: Program, chance: random.Random, folder: Path) -> Subject | None:
    """None if it has no function to run."""
    if not (entries := list(functions_of(program))):
        return None
    entry = chance.choice([each for each in entries if each.name == "main"] * 4 + entries)
    text, targets = program.source.text, list(TARGETS.values())
    settings = RunSettings(chance.choice([1, 2]), max_steps=STEPS, max_memory=MEBIBYTES << 20)
    if chance.random() < 0.5:
        settings = replace(settings, target=chance.choice(targets), is_target_chosen=True)
    asks_for_ids = b"gpu.launch" not in text and (b"_id" in text or b"rocdl" in text)
    if chance.random() < (0.3 if entry.dispatch else 0.9 if asks_for_ids else 0.05):
        settings = replace(settings, grid=(chance.choice([1, 2]), 1, 1), block=(chance.choice([3, 3, 64, 96]), 1, 1))
    return Subject(original, entry, settings, chance, folder)


class _LaunchWatcher(Listener):
    sees_each_op = has_launched = False

    def wrap_launch(self, run):
        self.has_launched = True
        return run


def evaluate(subject: Subject) -> str:
    entry, watcher, outcome = subject.entry, _LaunchWatcher(), "to its end"
    if entry.errors():
        return "refused"
    site = entry.start(subject.settings, len, [watcher])
    try:
        try:
            arguments = read_all(site, subject.arguments(), parse_argument)
        except ValueError:
            return "refused"
        list(map(show, run(site, arguments), entry.signature.results))
    except Fault as fault:
        render("-", entry.program.source, entry.describe(fault))
        outcome = "refused" if isinstance(fault, CannotRun) else "race" if fault.code == "data-race" else "stopped"
    return "launched, " * watcher.has_launched + outcome


def compile_for_gpu(subject: Subject) -> str:
    entry, options = subject.entry, Options(subject.settings.target, wave=subject.chance.random() < 0.3)
    binding.parse_assembly(lower(entry.program, entry.chunk, lowerable_functions(entry.chunk), options).llvm).verify()
    return "done"


def _vector_eval(subject: Subject, *words: str) -> str:
    settings, output = subject.settings, io.StringIO()
    line = ["vector-eval", *words, f"--max-steps={STEPS}", f"--max-memory={MEBIBYTES}"]
    line += [f"--target={settings.target.name}"] * settings.is_target_chosen
    line += [f"--grid={settings.grid[0]}", f"--block={settings.block[0]}"] if settings.grid else []
    # Most of the time would else go to mutants that stop on every input.
    fewer_stops = patch.object(search, "_STOPS_ALWAYS_ALLOWED", 4)
    with patch.object(sys, "argv", line), fewer_stops, redirect_stdout(output), redirect_stderr(io.StringIO()):
        try:
            status = vector_eval._evaluate()
        except Refusal:
            return "refused"
    if "--json" in words and (text := output.getvalue()):
        return json.loads(text).get("verdict") or ("stopped" if status else "to its end")
    if "--compare" in words or "--bisect" in words:
        return "same" if status == 0 else "different" if " differ" in output.getvalue() else "unknown"
    return "stopped" if status else "to its end"


def trace(subject: Subject) -> str:
    if subject.entry.errors():
        return "refused"
    words = [f"--entry={subject.entry.name}", *(f"--arg={text}" for text in subject.arguments())]
    words += subject.some_of("--json", "--hex", "--no-race-check")
    return _vector_eval(subject, subject.saved("mutant.mlir", subject.text), "--trace", *words)


def compare(subject: Subject) -> str:
    files = [subject.saved("original.mlir", subject.original), subject.saved("mutant.mlir", subject.text)]
    subject.chance.shuffle(files)
    words = subject.some_of("--all") or [f"--entry={subject.entry.name}"]
    words += [f"--seed={subject.chance.randrange(99)}", *subject.some_of("--json", "--reassociate", "--ulp=2")]
    return _vector_eval(subject, files[0], "--compare", files[1], "--trials=2", *words)


def _as_printed(text: bytes) -> bytes:
    """In a module, and indented by its braces, since that is how a log is cut up."""
    lines, depth = [line.strip() for line in text.splitlines() if line.strip()], 0
    aliases = [line for line in lines if line.startswith((b"#", b"!"))]
    printed = []
    for line in [b"module {", *(line for line in lines if line not in aliases), b"}"]:
        printed.append(b"  " * (depth - line.startswith((b"}", b"^"))) + line)
        depth += line.count(b"{") - line.count(b"}")
    return b"\n".join([*aliases, *printed, b""])


def bisect(subject: Subject, damage=lambda log: log) -> str:
    versions = subject.chance.choices([subject.original, subject.text], k=2)
    log = b"".join(
        b"// -----// IR Dump %b Pass%d (pass-%d) //----- //\n%b\n"
        % (subject.chance.choice([b"After", b"After", b"Before"]), number, number, _as_printed(text))
        for number, text in enumerate([subject.original, subject.text, *versions[: subject.chance.randrange(3)]])
    )
    words = subject.some_of("--json", "--exact", f"--entry={subject.entry.name}")
    return _vector_eval(subject, subject.saved("passes.log", damage(log)), "--bisect", "--trials=2", *words)


class _User:
    """Stands for the pipe to the client, and answers each stop with random requests."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._chance, self._requests = subject, subject.chance, self._script()
        self._body, self._thread, self._names, self._has_ended = {}, 1, ["%x"], False
        self.stops = 0

    def poll(self) -> bool:
        return False

    def recv(self):
        if (request := next(self._requests, None)) is None:
            raise EOFError
        return {"seq": 1, "command": request[0], "arguments": request[1]}

    def send(self, message) -> None:
        json.dumps(message)
        if message["type"] == "response":
            self._body = message.get("body") or {}
        elif message["event"] == "stopped":
            self._thread, self.stops = message["body"]["threadId"], self.stops + 1
        self._has_ended |= message.get("event") == "terminated"

    def _expression(self) -> str:
        forms = (
            "A", "A[0]", "A[1, 1]", "A[B]", "A,x", "A + B", "A / B", "A // B", "A % B", "A << B", "A < B", "-A", "!A",
            "A & 1 == 0", "max(abs(A))", "sum(A)", "any(isnan(A))", "ispoison(A)", "A && thread == 1", "trip > 1",
        )  # fmt: skip
        names = dict(zip(map(ord, "AB"), self._chance.choices(self._names, k=2), strict=True))
        return self._chance.choice(forms).translate(names)

    def _breakpoints(self, path: str):
        chance, lines = self._chance, self._subject.text.count(b"\n") + 1
        extras = [{}, {}, {"condition": self._expression()}, {"hitCondition": "% 2"}]
        extras.append({"logMessage": f"{{{self._expression()}}}"})
        wanted = [{"line": chance.randint(1, lines), **chance.choice(extras)} for _ in range(3)]
        return "setBreakpoints", {"source": {"path": path}, "breakpoints": wanted}

    def _look(self) -> Iterator:
        chance = self._chance
        yield "threads", {}
        yield "stackTrace", {"threadId": chance.choice(self._body.get("threads") or [{"id": 1}])["id"]}
        frame = {"frameId": chance.choice(self._body.get("stackFrames") or [{"id": 0}])["id"]}
        yield "scopes", frame
        rows = self._body.get("scopes", [])
        while parents := [row["variablesReference"] for row in rows if row["variablesReference"]]:
            parent = {"variablesReference": chance.choice(parents)}
            yield "variables", {**parent, "count": 16, "format": {"hex": chance.random() < 0.2}}
            rows = self._body.get("variables", [])
            self._names = [row["name"] for row in rows if row["name"].startswith("%")] or self._names
        for _ in range(2):
            yield "evaluate", {**frame, "expression": self._expression(), "context": "watch"}
        yield "vectorLsp/lanes", {**frame, "name": chance.choice(self._names)}
        yield "exceptionInfo", {}
        yield "dataBreakpointInfo", {**frame, "name": chance.choice(self._names) + chance.choice(["[0]", "[0, 1]"])}
        if found := self._body.get("dataId"):
            yield "setDataBreakpoints", {"breakpoints": [{"dataId": found}]}

    def _script(self) -> Iterator:
        subject, chance, settings = self._subject, self._chance, self._subject.settings
        path = subject.saved("mutant.mlir", subject.text)
        launch = {"program": path, "entry": subject.entry.name, "args": subject.arguments(), "stopOnEntry": True}
        launch |= {"target": settings.target.name} if settings.is_target_chosen else {}
        launch |= {"grid": list(settings.grid), "block": list(settings.block)} if settings.grid else {}
        yield "launch", launch
        yield self._breakpoints(path)
        yield "setExceptionBreakpoints", {"filters": subject.some_of("nan", "infinity", "poison")}
        yield "configurationDone", {}
        moves = ["continue"] * 3 + ["next", "stepIn", "stepOut", "stepBack", "reverseContinue", "console", "console"]
        for move in ["continue", *chance.choices(moves, k=5)]:
            if move == "console":
                text = chance.choice([f"origin {chance.choice(self._names)}{index}" for index in ("", "[0]", "[1, 0]")])
                yield "evaluate", {"expression": chance.choice([text, text, "thread 1", "block 1 thread 2", "hex"])}
            else:
                yield move, {"threadId": self._thread}
            if self._has_ended or not self.stops:
                return
            yield from self._look()
            if chance.random() < 0.3:
                yield self._breakpoints(path)


def _raise_again() -> None:
    raise


def debug(subject: Subject) -> str:
    """It takes no checkpoints, which are processes, so each way back starts over."""

    def open_on_a_budget(launch):
        return open_launch(
            replace(launch, settings=replace(launch.settings, max_steps=STEPS, max_memory=MEBIBYTES << 20))
        )

    if subject.entry.errors():
        return "refused"
    user = _User(subject)
    loud = patch.object(session.traceback, "print_exc", _raise_again)
    with loud, patch.object(Checkpoints, "take", lambda *_: None), suppress(EOFError):
        session.Session(user, open_on_a_budget).serve()
    return "stepped" if user.stops else "refused"
