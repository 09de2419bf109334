"""Mutates MLIR files, and reports each kind of exception, crash or hang that the product meets on them.

Every mutant is parsed and checked. Some are also upgraded, run and lowered, and some go to a server with every request.
A mutant depends only on the files, the seed and its number. The first of each kind of failure is saved.
"""

import argparse
import faulthandler
import queue
import random
import re
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from llvmlite import binding

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.cli.report import as_json, render
from mlirvec.dialects import read_program
from mlirvec.ide.upgrade import upgraded
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import Entry, run
from mlirvec.interpreter.io.arguments import parse_argument, samples
from mlirvec.interpreter.io.printing import show
from mlirvec.ir.program.program import Program
from mlirvec.lowering.module import Options, lower, lowerable_functions
from mlirvec.numerics.faults import Fault
from mlirvec.syntax.folders import mlir_files
from mlirvec.syntax.limits import allow_deepest
from mlirvec.syntax.recovery import errors
from mlirvec.syntax.source import Source
from tests.support.wire import Wire

PATIENCE = 10
"""Seconds of CPU time after which a stage counts as hung."""
SUGGEST_EVERY = 10
MOST_MEMORY = 6 << 30
TOKEN = re.compile(
    rb'"[^"\n]*"|[%@^#!][\w$.-]+|-?\d+\.\d*|\d+|x(?=[\d?\[]|[ifb]f?\d|index)|[A-Za-z_][\w$.]*|->|\s+|.', re.S
)
FUNCTION = re.compile(rb"^( *)func\.func .*\{\n(?:.*\n)*?\1\}", re.M)
ALIAS = re.compile(rb"^([#!]\w+) = .*\n", re.M)
NUMBERS = b"0 1 2 3 7 -1 64 65 4096 2147483648 9223372036854775807 -9223372036854775808 99999999999999999999".split()
TYPES = b"i0 i1 i4 i8 si8 ui16 i32 i64 i128 index f16 bf16 f32 f64 f80 f8E4M3FN f4E2M1FN none complex<f32> !x.y".split()
ODD = [*(bytes([byte]) for byte in b'{}()[]<>"\\%@^#!,:=?*\0\r\n\f\xff'), *"“\u00a0😀\ufeff".encode().split(b" ")]
ODD += [b"{-#", b"#-}", b"\n// -----\n", b"//", b"[4]x", b"?x", b"dense<>", b"loc(unknown)", b"\n^bb1:\n", b"// eval: "]


def seeds_of(text: bytes, longest: int) -> Iterator[bytes]:
    """Whole chunks where they are short, and else single functions with the aliases that they name."""
    for chunk in re.split(rb"(?m)^// -----.*\n", text):
        chunk = re.sub(rb"(?m)^\s*//.*\n", b"", chunk)
        if len(chunk) <= longest:
            yield chunk
            continue
        aliases = list(ALIAS.finditer(chunk))
        for function in FUNCTION.finditer(chunk):
            if len(function[0]) <= longest:
                yield b"".join(alias[0] for alias in aliases if alias[1] in function[0]) + function[0]


@cache
def kind_of(token: bytes) -> bytes:
    if re.fullmatch(rb"[su]?i\d+|b?f\d\w*|index", token):
        return b"type"
    if token[:1].isalpha():
        return b"op" if b"." in token else b"word"
    return b"number" if token[-1:].isdigit() and token[:1] in b"-0123456789" else token[:1]


def mutate(text: bytes, other: bytes, chance: random.Random) -> bytes:
    """Half of the changes keep the syntax, so that they reach the checks and what comes after."""
    tokens, lines = TOKEN.findall(text) or [b" "], text.splitlines(keepends=True) or [b""]
    place, line = chance.randrange(len(tokens)), chance.randrange(len(lines))
    if chance.random() < 0.55:
        named = [token for token in tokens if token[-1:].isalnum() and token != b"x"] or tokens
        old = chance.choice(named)
        kind = kind_of(old)
        alike = [token for token in named + TOKEN.findall(other) * (kind != b"%") if kind_of(token) == kind]
        new = chance.choice({b"number": NUMBERS, b"type": TYPES}.get(kind, alike))
        places = [place for place, token in enumerate(tokens) if token == old]
        for place in places if chance.random() < 0.5 else [chance.choice(places)]:
            tokens[place] = new
        return b"".join(tokens)
    match chance.randrange(9):
        case 0:
            del tokens[place : place + chance.choice([1, 1, 2, 3, 8])]
        case 1:
            tokens[place:place] = tokens[place : place + chance.choice([1, 2, 3, 8])]
        case 2:
            tokens.insert(place, chance.choice(ODD))
        case 3:
            return text[: chance.randrange(len(text) + 1)]
        case 4:
            at = chance.randrange(len(text) + 1)
            return text[:at] + chance.randbytes(1) + text[at + 1 :]
        case 5:
            shape = chance.choice([b"", b"1x", b"?x", b"0x", b"[2]x", b"*x", b"2x3x"])
            return text.replace(chance.choice(re.findall(rb"<(?:[\d?]+x)+", text) or [b"<"]), b"<" + shape)
        case 6:
            return b"".join(lines[:line] + lines[line + 1 :])
        case 7:
            lines.insert(chance.randrange(len(lines)), lines.pop(line))
            return b"".join(lines)
        case 8:
            lines.insert(line, chance.choice(other.splitlines(keepends=True) or [b""]))
            return b"".join(lines)
    return b"".join(tokens)


def mutant(seeds: list[bytes], chance: random.Random) -> bytes:
    text = chance.choice(seeds)
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        text = mutate(text, chance.choice(seeds), chance)
    return text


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
    return (
        None if any(each.severity in ("error", "hint") and each.code != "unused-value" for each in found) else program
    )


def evaluate(program: Program) -> None:
    for chunk in program.chunks:
        for function in lowerable_functions(chunk):
            entry = Entry(program, chunk, function)
            if entry.errors():
                continue
            site = entry.start(RunSettings(max_steps=2000, max_memory=32 << 20), len)
            with suppress(Fault):
                texts = zip(samples(site, entry.parameters), entry.parameters, strict=True)
                try:
                    arguments = [parse_argument(site, text, each.type) for text, each in texts]
                except ValueError:
                    continue
                list(map(show, run(site, arguments), entry.signature.results))


def compile_for_gpu(program: Program, chance: random.Random) -> None:
    options = Options(chance.choice(list(TARGETS.values())), wave=chance.random() < 0.3)
    for chunk in program.chunks:
        binding.parse_assembly(lower(program, chunk, lowerable_functions(chunk), options).llvm).verify()


class Hung(BaseException):
    pass


def _hung(*_: object) -> None:
    raise Hung


class Campaign:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self._servers = ExitStack()
        self._server: Wire | None = None

    def note(self, kind: str, details: str, number: int, text: bytes) -> None:
        self.failures[kind] += 1
        if self.failures[kind] == 1:
            (self.folder / f"{number}.mlir").write_bytes(text)
            (self.folder / f"{number}.txt").write_text(details, errors="replace")
            print(f"{number}: {kind}", flush=True)

    def attempt(self, stage: str, work: Callable[[], Program | None], number: int, text: bytes) -> Program | None:
        self.runs[stage] += 1
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        try:
            return work()
        except (Exception, Hung) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((frame for frame in reversed(frames) if "mlirvec" in frame.filename), None)
            where = f"{Path(last.filename).name}:{last.lineno}" if last else re.sub(r"[\d%]\w*", "", str(error))[:90]
            self.note(f"{stage}: {type(error).__name__} at {where!r}", traceback.format_exc(), number, text)
            return None
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def serve(self, number: int, text: bytes, chance: random.Random) -> None:
        self.runs["server"] += 1
        self._server = self._server or self._servers.enter_context(Wire(6 * PATIENCE)).start(instructionCounts=True)
        source = Source(text)
        starts = [token.start() for token in TOKEN.finditer(text) if not token[0].isspace()] or [0]
        positions = [source.position(offset, "utf-16") for offset in chance.choices(starts, k=3)]
        try:
            self._server.open(text.decode(errors="replace"))
            failures = self._server.failures(positions)
        except (queue.Empty, EOFError, BrokenPipeError) as error:
            failures = ["no answer" if isinstance(error, queue.Empty) else "it ended"]
            self.close()
        if failures:
            kind = re.sub(r"\d+", "", failures[0].strip().splitlines()[-1])[:120]
            self.note(f"server: {kind}", "\n".join([str(positions), *failures]), number, text)

    def close(self) -> None:
        self._servers.close()
        self._server = None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="of MLIR files")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the mutants that fail")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutant")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--longest", type=int, default=1200, help="the most bytes of a text to start from")
    parser.add_argument("--run-every", type=int, default=2, help="of the valid mutants, run and lower one in so many")
    parser.add_argument("--serve-every", type=int, default=200, help="send one mutant in so many to the server")
    options = parser.parse_args()
    texts = (Path(name).read_bytes() for folder in options.folders for name in mlir_files(folder))
    seeds = sorted({seed for text in texts for seed in seeds_of(text, options.longest) if seed.strip()})
    options.out.mkdir(parents=True, exist_ok=True)
    allow_deepest()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, _hung)
    campaign, start = Campaign(options.out), time.process_time()
    try:
        for number in range(options.first, options.first + options.count):
            chance = random.Random(f"{options.seed} {number}")
            text = mutant(seeds, chance)
            # It stays behind after a crash.
            (options.out / "current.mlir").write_bytes(text)
            # Working out which tokens a syntax error could suggest takes longer than all the rest.
            with patch.object(errors, "_expected", lambda *_: "") if number % SUGGEST_EVERY else nullcontext():
                program = campaign.attempt("check", partial(check, text), number, text)
            if program and number % options.run_every == 0:
                campaign.attempt("run", partial(evaluate, program), number, text)
                campaign.attempt("lower", partial(compile_for_gpu, program, chance), number, text)
            if number % 1000 == 0:
                print(f"{number:,}", end="\r", file=sys.stderr, flush=True)
            if number % options.serve_every == 0:
                campaign.serve(number, text, chance)
        (options.out / "current.mlir").unlink(missing_ok=True)
    finally:
        campaign.close()
    print(f"{len(seeds):,} texts, {time.process_time() - start:.0f} s; mutants by stage: {dict(campaign.runs)}")
    for kind, times in campaign.failures.most_common():
        print(f"{times:6} {kind}")
    return bool(campaign.failures)


if __name__ == "__main__":
    sys.exit(main())
