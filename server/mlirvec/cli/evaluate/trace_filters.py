"""`vector-eval`: the options that narrow a trace."""

import argparse
import re
from dataclasses import dataclass

_FILTERS = {
    "line": "these lines",
    "trip": "these trips of the innermost loop, from 1",
    "thread": "these threads of each block, from 0",
    "block": "these blocks, from 0",
}


@dataclass(frozen=True, slots=True)
class Numbers:
    """Those that an option lists, or all if it is not given."""

    ranges: tuple[range, ...] = ()

    def __contains__(self, number: int) -> bool:
        return not self.ranges or any(number in each for each in self.ranges)

    def __bool__(self) -> bool:
        return bool(self.ranges)


def _numbers(text: str) -> Numbers:
    found = [re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", part) for part in text.split(",")]
    ranges = tuple(range(int(each[1]), int(each[2] or each[1]) + 1) if each else range(0) for each in found)
    if not all(ranges):
        raise argparse.ArgumentTypeError(f"it takes numbers and rising ranges, like 3,10-12, not {text[:40]!r}")
    return Numbers(ranges)


def _names(text: str) -> frozenset[str]:
    return frozenset("%" + name.strip().removeprefix("%") for name in text.split(","))


def add_trace_filters(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("narrowing a trace; each implies --trace").add_argument
    add("--trace-value", type=_names, default=frozenset(), metavar="%A,%B", help="only these values")
    for name, what in _FILTERS.items():
        add(f"--trace-{name}", type=_numbers, default=Numbers(), metavar="N,N-N", help=f"only {what}")


def has_trace_filter(options: argparse.Namespace) -> bool:
    return any(getattr(options, f"trace_{name}") for name in ("value", *_FILTERS))
