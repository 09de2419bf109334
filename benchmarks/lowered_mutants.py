"""Holds the checks against mlir-opt 22 on lowered programs with one token changed.

python -m benchmarks.lowered_mutants FOLDER, where the folder has programs in the `llvm` dialect that MLIR accepts.
"""

import argparse
import random
import re
import subprocess
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from mlirvec.dialects import read_program
from mlirvec.syntax.source import Source
from tests.support.mutants import TOKEN, kind_of

_LONGEST = 12_000
_BATCH = 100
_NUMBERS = b"0 1 2 3 4 7 -1 64".split()
_TYPES = b"i1 i8 i32 i64 index f16 f32 f64".split()


def _pool(texts: list[bytes]) -> dict[bytes, list[bytes]]:
    """The tokens that may take the place of one of each kind."""
    pool = defaultdict(set)
    for token in (token for text in texts for token in TOKEN.findall(text)):
        pool[kind_of(token)].add(token)
    return {kind: sorted(tokens) for kind, tokens in pool.items()} | {b"number": _NUMBERS, b"type": _TYPES}


def _mutant(text: bytes, pool: dict[bytes, list[bytes]], chance: random.Random) -> tuple[bytes, str]:
    """Each op is as likely to be changed as any other, however often it occurs. Also gives the changed line."""
    lines, by_op = text.split(b"\n"), defaultdict(list)
    for number, line in enumerate(lines):
        if name := re.search(rb"(?:llvm|rocdl)\.[\w.]+|\^", line):
            by_op[name[0]].append(number)
    number = chance.choice(chance.choice(list(by_op.values())))
    tokens = TOKEN.findall(lines[number])
    place = chance.choice([at for at, token in enumerate(tokens) if re.search(rb'[\w"]$', token) and token != b"x"])
    kind = kind_of(tokens[place])
    alike = [each for each in TOKEN.findall(text) if kind_of(each) == kind] if kind in b"% ^ @".split() else pool[kind]
    old, tokens[place] = tokens[place], chance.choice([each for each in alike if each != tokens[place]] or alike)
    lines[number] = b"".join(tokens)
    change = f"{lines[number].strip()[:200].decode()}  ({old.decode()} became {tokens[place].decode()})"
    return b"\n".join(lines), change


def _verdicts(texts: list[bytes]) -> list[str | None]:
    """MLIR's first error for each, which is empty if there is none, and None if it crashes."""
    command = [
        "prlimit",
        "--as=4000000000",
        "--core=0",
        "mlir-opt-22",
        "--split-input-file",
        "--mlir-disable-threading",
    ]
    done = subprocess.run(command, input=b"\n// -----\n".join(texts), capture_output=True, timeout=300)
    if done.returncode not in (0, 1):
        return [None] if len(texts) == 1 else [each for text in texts for each in _verdicts([text])]
    errors = re.findall(r"(?m)^[^\n]*?<stdin>:(\d+):\d+: error: (.*)", done.stderr.decode())
    ends, verdicts = list(accumulate(text.count(b"\n") + 2 for text in texts)), [""] * len(texts)
    for line, message in reversed(errors):
        verdicts[bisect_left(ends, int(line))] = message
    return [*verdicts]


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("folder", type=Path)
    command.add_argument("--count", type=int, default=3000)
    command.add_argument("--seed", type=int, default=0)
    options = command.parse_args()
    texts = [path.read_bytes() for path in sorted(options.folder.glob("*.mlir")) if path.stat().st_size < _LONGEST]
    chance, pool = random.Random(options.seed), _pool(texts)
    mutants = [_mutant(chance.choice(texts), pool, chance) for _ in range(options.count)]
    wrong = found = valid = false_errors = 0
    for start in range(0, len(mutants), _BATCH):
        batch = mutants[start : start + _BATCH]
        for (text, change), verdict in zip(batch, _verdicts([text for text, _ in batch]), strict=True):
            ours = [each.message for each in read_program(Source(text)).diagnostics() if each.severity == "error"]
            wrong, found = wrong + bool(verdict), found + bool(verdict and ours)
            valid, false_errors = valid + (verdict == ""), false_errors + bool(verdict == "" and ours)
            if verdict is not None and bool(verdict) != bool(ours):
                print(f"{'missed' if verdict else 'false error'}: {change}\n    {(verdict or ours[0])[:160]}")
    print(f"found {found} of {wrong} wrong programs; {false_errors} false errors in {valid} valid ones")


if __name__ == "__main__":
    main()
