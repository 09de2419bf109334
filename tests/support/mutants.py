"""Makes mutants of MLIR texts, and takes one through checking, running and lowering."""

import random
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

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
from mlirvec.syntax.source import Source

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
