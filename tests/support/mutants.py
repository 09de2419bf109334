"""Makes mutants of MLIR texts: damaged ones for the parser and the checks, and sound ones for all that comes after."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from mlirvec.syntax.folders import mlir_files
from tests.support import DATA, EXAMPLES
from tests.support.op_cases import CASES

TOKEN = re.compile(
    rb'"[^"\n]*"|[%@^#!][\w$.-]+|-?\d+\.\d*|\d+|x(?=[\d?\[]|[ifb]f?\d|index)|[A-Za-z_][\w$.]*|->|\s+|.', re.S
)
FUNCTION = re.compile(rb"^( *)(?:func|llvm)\.func .*\{\n(?:.*\n)*?\1\}", re.M)
ALIAS = re.compile(rb"^([#!]\w+) = .*\n", re.M)
NUMBERS = b"0 1 2 3 7 -1 64 65 4096 2147483648 9223372036854775807 -9223372036854775808 99999999999999999999".split()
TYPES = b"i0 i1 i4 i8 si8 ui16 i32 i64 i128 index f16 bf16 f32 f64 f80 f8E4M3FN f4E2M1FN none complex<f32> !x.y".split()
ODD = [*(bytes([byte]) for byte in b'{}()[]<>"\\%@^#!,:=?*\0\r\n\f\xff'), *"“\u00a0😀\ufeff".encode().split(b" ")]
ODD += [b"{-#", b"#-}", b"\n// -----\n", b"//", b"[4]x", b"?x", b"dense<>", b"loc(unknown)", b"\n^bb1:\n", b"// eval: "]
EDGES = b"0 1 -1 31 63 65 255 1025 65536 2147483647 4294967296 9223372036854775807 -9223372036854775808".split()
FLOATS = b"0.0 -0.0 0.5 -1.0 65504.0 1.0e-40 3.0e38".split()
FAMILIES = b"i1 i4 i8 i16 i32 i33 i64 i128 index".split(), b"f16 bf16 f32 f64 f8E4M3FN f8E5M2FNUZ f4E2M1FN".split()
NAME = re.compile(rb"%[\w$.-]+")
OP = re.compile(rb"(?m)^ *(?:%\S+ = )?(([a-z_]+)\.[\w.]+)(.*)")
DEFINITION = re.compile(rb"(?m)^ *(%[\w$.-]+) = (\S+).*(?: : | -> | to | into )([^{\n]+)$")
PARAMETER = re.compile(rb"(%[\w$.-]+)( ?): (\w+(?:<[^%\n]*>)?|![\w.]+)")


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


def groups_of(folders: list[str], longest: int) -> list[list[bytes]]:
    """The texts to start from. Each group gives as many mutants."""

    def short(texts: Iterable[bytes]) -> list[bytes]:
        return sorted({seed for text in texts for seed in seeds_of(text, longest) if seed.strip()})

    def files(*folders: str | Path) -> list[bytes]:
        return short(Path(name).read_bytes() for folder in folders for name in mlir_files(str(folder)))

    cases = short(case.text.encode() for case in CASES)
    launches = [text for text in cases if b"gpu.launch" in text]
    lowered = [text for text in cases if b"llvm." in text]
    others = sorted({*cases} - {*launches, *lowered})
    groups = [
        launches,
        lowered,
        others,
        files(DATA / "ops", EXAMPLES),
        files(DATA / "dispatches"),
        *map(files, folders),
    ]
    return list(filter(None, groups))


@cache
def kind_of(token: bytes) -> bytes:
    if re.fullmatch(rb"[su]?i\d+|b?f\d\w*|index", token):
        return b"type"
    if token[:1].isalpha():
        return b"op" if b"." in token else b"word"
    return b"number" if token[-1:].isdigit() and token[:1] in b"-0123456789" else token[:1]


def damaged(text: bytes, other: bytes, chance: random.Random) -> bytes:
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


def _replaced(text: bytes, match: re.Match[bytes], new: bytes, group: int = 0) -> bytes:
    return text[: match.start(group)] + new + text[match.end(group) :]


def _any(pattern: bytes | re.Pattern[bytes], text: bytes, chance: random.Random) -> re.Match[bytes]:
    """Raises IndexError if there is none."""
    return chance.choice(list(re.finditer(pattern, text)))


def _near(number: bytes, chance: random.Random) -> bytes:
    if b"." in number:
        return chance.choice(FLOATS)
    n = int(number[:30])
    return chance.choice(EDGES) if chance.random() < 0.3 else b"%d" % chance.choice([n + 1, n - 1, 2 * n, n // 2])


def _with_another_number(text: bytes, chance: random.Random) -> bytes:
    found = _any(rb"(?<![\w%#^.-])-?\d+(?:\.\d*(?:e[-+]?\d+)?)?(?!\w| x )", text, chance)
    return _replaced(text, found, _near(found[0], chance))


def _with_another_size(text: bytes, chance: random.Random) -> bytes:
    old = _any(rb"(?<=[<x\[])\d+(?=\]? ?x)", text, chance)[0]
    pattern = chance.choice([rb"(?<=[<x\[])%b(?=\]? ?x)", rb"(?:(?<=x)|(?<![\w%%#^.]))%b(?![\d.])"]) % old
    return re.sub(pattern, _near(old, chance), text)


def _with_another_type(text: bytes, chance: random.Random) -> bytes:
    pattern = rb"(?:(?<=[\d?\]]x)|(?<![\w%%.]))(?:%b)\b"
    old = _any(pattern % rb"i\d+|b?f\d\w*|index", text, chance)[0]
    return re.sub(pattern % old, chance.choice(FAMILIES[not old.startswith(b"i")]), text)


def _types_in(text: bytes) -> dict[bytes, bytes]:
    """Of its values. The last type on a line is mostly that of its result."""
    return {name: type_ for pattern in (PARAMETER, DEFINITION) for name, _, type_ in pattern.findall(text)}


def _with_another_operand(text: bytes, chance: random.Random) -> bytes:
    use = _any(rb"%[\w$.-]+(?=[,\[\])\n]| [^=])", text, chance)
    before = text[max(text.rfind(b".func ", 0, use.start()), 0) : text.rfind(b"\n", 0, use.start()) + 1]
    types = _types_in(before)
    wanted = types.get(use[0], b"index")
    return _replaced(text, use, chance.choice([name for name in types if types[name] == wanted and name != use[0]]))


def _without_an_effect(text: bytes, chance: random.Random) -> bytes:
    return _replaced(text, _any(rb"(?m)^ *\w+\.(?!yield|return|term|br|cond_br)[^{\n]*\n", text, chance), b"")


def _with_a_line_repeated(text: bytes, chance: random.Random) -> bytes:
    """The copy comes at once, or a few lines later."""
    line = _any(rb"(?m)^ *(%[\w$.-]+ = )?(\w+\.(?!yield|return|term|br|cond_br).*[^{\n]\n)", text, chance)
    later = text[line.end() :].splitlines(keepends=True)
    later.insert(chance.choice([0, 0, 1, 2, 4]), b"%%again%d = " % chance.randrange(999) * bool(line[1]) + line[2])
    return text[: line.end()] + b"".join(later)


def _with_poison(text: bytes, chance: random.Random) -> bytes:
    found = _any(DEFINITION, text, chance)
    return _replaced(text, found, b"%b = ub.poison : %b" % (found[1], found[3]))


def _with_a_value_by_thread(text: bytes, chance: random.Random) -> bytes:
    """A constant differs between threads, and a @main loses its result so that it can be launched."""
    found = _any(rb"(?m)^ *(%[\w$.-]+) = (arith\.constant (dense)?.* : (.*?([if]\d\w*|index)>?))$", text, chance)
    name, constant, is_dense, type_, element = found.groups()
    other = b"1" if element.startswith(b"i") else b"1.0"
    lines = [
        b"%b_t = gpu.thread_id x" % name,
        b"%b_odd = arith.index_cast %b_t : index to i1" % (name, name),
        b"%b_a = %b" % (name, constant),
        b"%b_b = arith.constant %b : %b" % (name, b"dense<%b>" % other if is_dense else other, type_),
        b"%b = arith.select %b_odd, %b_b, %b_a : %b" % (name, name, name, name, type_),
    ]
    text = _replaced(text, found, b"\n".join(lines))
    return re.sub(rb"(?s)(@main\(\)) -> [^{]*(\{.*?\breturn)[^\n]*", rb"\1 \2", text, count=1)


def _with_an_op_at_many_points(text: bytes, chance: random.Random) -> bytes:
    """An op on scalars moves into a `linalg.generic`, over copies of its first operand."""
    found = _any(rb"(?m)^ *(%[\w$.-]+) = ([^%\n]+(%[\w$.-]+)[^<\n]* (\w+))$", text, chance)
    name, op, operand, type_ = found.groups()
    given, type_ = _types_in(text[: found.start()]).get(operand, type_), b"i1" if b"cmp" in op else type_
    lines = [
        b"%b_in = tensor.splat %b : tensor<3x%b>" % (name, operand, given),
        b"%b_out = tensor.empty() : tensor<3x%b>" % (name, type_),
        b"%b_all = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>]," % name,
        b'iterator_types = ["parallel"]} ins(%b_in : tensor<3x%b>) outs(%b_out : tensor<3x%b>) {'
        % (name, given, name, type_),
        b"^bb0(%%point: %b, %%old: %b):\n%%new = %b" % (given, type_, op.replace(operand, b"%point", 1)),
        b"linalg.yield %%new : %b\n} -> tensor<3x%b>" % (type_, type_),
        b"%b_at = arith.constant 1 : index" % name,
        b"%b = tensor.extract %b_all[%b_at] : tensor<3x%b>" % (name, name, name, type_),
    ]
    return _replaced(text, found, b"\n".join(lines))


def _form_of(op: re.Match[bytes]) -> tuple[bytes, bytes]:
    """Its dialect and its syntax, without names and numbers."""
    return op[2], re.sub(rb"%[\w$.-]+|\d+x?|vector<|>", b"", op[3])


class Mutator:
    def __init__(self, groups: Sequence[Sequence[bytes]]) -> None:
        """Each group of texts gives as many mutants."""
        self._groups = groups
        alike = defaultdict(set)
        for op in (op for group in groups for text in group for op in OP.finditer(text)):
            alike[_form_of(op)].add(op[1])
        self._ops = {form: sorted(names) for form, names in alike.items()}

    def _with_another_op(self, text: bytes, chance: random.Random) -> bytes:
        op = _any(OP, text, chance)
        return _replaced(text, op, chance.choice(self._ops.get(_form_of(op), [])), 1)

    def _varied(self, text: bytes, chance: random.Random) -> bytes:
        """One change that is likely to pass the checks."""
        changes = [
            _with_another_number, _with_another_number, _with_another_size, _with_another_type, _with_another_operand,
            _without_an_effect, _with_a_line_repeated, _with_poison, _with_a_value_by_thread,
            _with_an_op_at_many_points, self._with_another_op,
        ]  # fmt: skip
        chance.shuffle(changes)
        for change in changes:
            with suppress(IndexError):
                if (changed := change(text, chance)) != text:
                    return changed
        return damaged(text, text, chance)

    def mutant(self, chance: random.Random) -> tuple[bytes, bytes]:
        """A text, and its mutant."""
        group, is_gentle = chance.choice(self._groups), chance.random() < 0.6
        original = text = chance.choice(group)
        for _ in range(chance.choice([1, 1, 1, 2, 3])):
            text = self._varied(text, chance) if is_gentle else damaged(text, chance.choice(group), chance)
        return original, text
