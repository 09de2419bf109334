"""Plants one-token faults in functions, and counts how many of them `--compare` finds.

python -m benchmarks.planted_faults FOLDER [--faults N] [--seed N]

Each file starts with a function, and has a `@main` that calls it and prints. A fault counts if `mlir-runner` then
prints something else. The comparison runs twice: on the two files, and without `@main`, whose call is a hint.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mlirvec.analysis.comparison.files import compare
from mlirvec.analysis.comparison.search import Plan
from mlirvec.dialects import read_to_run
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.entry import errors_of, find_entries
from mlirvec.syntax.source import Source
from tests.support.mlir_tools import Failed, run_with_mlir

FUNCTION = re.compile(r"func\.func (?:private )?@([\w.$]+).*\n((?:.*\n)*?)\}")
MAIN = re.compile(r"(?m)^func\.func @main\(.*\n(?:.*\n)*?\}")
TOKEN = re.compile(r"%[\w#-]+(?![\w#-]| =)|(?<![\w.#])-?\d+(?:\.\d+(?:e[-+]\d+)?)?(?![\w.])|\b[a-z_]+\b")
FAMILIES = [
    "addi subi muli andi ori xori maxsi minsi maxui minui", "addf subf mulf divf maximumf minimumf", "extsi extui",
    "divsi divui remsi remui ceildivsi floordivsi", "shli shrsi shrui", "sitofp uitofp", "index_cast index_castui",
    "eq ne slt sle sgt sge ult ule ugt uge", "oeq one olt ole ogt oge", "add mul", "true false", "floordiv ceildiv mod",
    "min max",
]  # fmt: skip
RELATIVES = {word: family.split() for family in FAMILIES for word in family.split()}
TRIES_FOR_A_FILE, RUNS_FOR_A_FILE = 30, 3


def replacement(token: str, function: str, chance: random.Random) -> str:
    if token.startswith("%"):
        return chance.choice(re.findall(r"%[\w#-]+", function))
    if token in RELATIVES:
        return chance.choice(RELATIVES[token])
    return f"{float(token) * 2 or 1:e}" if "." in token else str(int(token) + chance.choice([-1, 1]))


def mutants(text: str, function: re.Match[str], chance: random.Random) -> Iterator[tuple[str, str]]:
    """Well-formed ones, each with a description of its fault."""
    tokens = [
        each for each in TOKEN.finditer(text, *function.span(2)) if each[0] in RELATIVES or each[0][0] in "%-0123456789"
    ]
    for token in chance.sample(tokens, min(len(tokens), TRIES_FOR_A_FILE)):
        new = replacement(token[0], text[function.start() : token.start()] + token[0], chance)
        mutant = text[: token.start()] + new + text[token.end() :]
        if new != token[0] and not errors_of(read_to_run(Source(mutant.encode()))):
            yield mutant, f"{token[0]} to {new} in line {text.count(chr(10), 0, token.start()) + 1}"


def output_of(text: str) -> str | None:
    try:
        return re.sub(r"base@ = \w+", "", run_with_mlir(text))
    except (Failed, UnicodeDecodeError):
        return None


def planted(text: str, function: re.Match[str], chance: random.Random) -> tuple[str, str] | None:
    expected = None
    for _, (mutant, fault) in zip(range(RUNS_FOR_A_FILE), mutants(text, function, chance), strict=False):
        if (expected := expected or output_of(text)) is None:
            return None
        if output_of(mutant) not in (None, expected):
            return mutant, fault
    return None


def verdict(name: str, *texts: str) -> str:
    first, second = (find_entries(read_to_run(Source(text.encode())), name)[0] for text in texts)
    return compare(first, second, RunSettings(), Plan()).verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faults", type=int, default=300, help="stop at so many; each is in another file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, found, total = random.Random(options.seed), Counter[str](), 0
    paths = sorted(options.folder.glob("*.mlir"))
    for path in chance.sample(paths, len(paths)):
        text = path.read_text()
        function = FUNCTION.match(text)
        if not function or function[1] == "main" or not (pair := planted(text, function, chance)):
            continue
        total += 1
        for way, texts in (("with", (text, pair[0])), ("without", (MAIN.sub("", text), MAIN.sub("", pair[0])))):
            outcome = verdict(function[1], *texts)
            found[way] += outcome == "different"
            if outcome != "different":
                print(f"{path.name}: {pair[1]}, {way} @main: {outcome}", flush=True)
        if total % 10 == 0 or total == options.faults:
            print(f"of {total} faults, {found['with']} found with @main and {found['without']} without", flush=True)
        if total == options.faults:
            return
    print(f"of {total} faults, {found['with']} found with @main and {found['without']} without")


if __name__ == "__main__":
    main()
