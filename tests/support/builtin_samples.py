"""What the comparisons of built-ins share: edge and random operands, our results, and the tally."""

import argparse
import re
import zlib
from collections import Counter, defaultdict

import numpy as np

from mlirvec.dialects import read_program
from mlirvec.dialects.device_functions.table import BUILTINS
from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.device_functions.calls import call_builtin
from mlirvec.interpreter.entry import find_entries
from mlirvec.numerics.formats import dtype_of
from mlirvec.numerics.lanes import Lanes, move
from mlirvec.syntax.source import Source

_OUTSIDE_A_LAUNCH = find_entries(read_program(Source(b"func.func @main() { return }")), None)[0].start(
    RunSettings(), print
)
_SMALL_COUNTS = {"ldexp": (-40, 40), "pown": (-9, 9), "rootn": (-9, 9), "shiftLeft": (0, 33), "shiftRight": (0, 33)}


def dtype(type_):
    """With its sign; a truth value is a byte."""
    stored = dtype_of(type_.element)
    return np.dtype(f"u{stored.itemsize}") if type_.is_unsigned else stored


def _integers(chance, kind, count):
    info = np.iinfo(kind)
    powers = [sign * (1 << bit) + step for bit in range(info.bits) for sign in (1, -1) for step in (-1, 0, 1)]
    extremes = np.array([info.min, info.min + 1, info.max, info.max - 1, 0, 1, 2], kind)
    edges = np.array([number for number in powers if info.min <= number <= info.max], kind)
    uniform = chance.integers(info.min, info.max, count, kind, endpoint=True)
    short = uniform >> chance.integers(0, info.bits, count).astype(kind)
    return np.choose(
        chance.integers(0, 4, count), [chance.choice(extremes, count), chance.choice(edges, count), uniform, short]
    )


def _floats(chance, kind, count, is_tame):
    info, signs = np.finfo(kind), chance.choice([-1, 1], count)
    plain = [0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 10]
    moderate = [chance.choice(plain, count), chance.random(count), chance.random(count) * 10]
    if is_tame:
        return (np.choose(chance.integers(0, 3, count), moderate) * signs).astype(kind)
    edges = [
        0,
        np.inf,
        np.nan,
        info.max,
        info.tiny,
        info.smallest_subnormal,
        1 - info.epsneg,
        1 + info.eps,
        0.5 - info.epsneg / 2,
    ]
    limits = 2.0 ** chance.choice([7, 8, 11, 15, 16, 23, 24, 31, 32, 53, 63, 64], count) + chance.choice(
        [-1, -0.5, 0, 0.5], count
    )
    bits = chance.integers(0, 256, count * info.bits // 8, np.uint8).view(kind)
    anything = np.where(np.isnan(bits), np.nan, bits)
    choices = [*moderate, chance.choice(np.array(edges, float), count), limits, anything]
    return (np.choose(chance.integers(0, 6, count), choices) * signs).astype(kind)


def operands(call, count, is_tame=False, cells=1):
    """For each parameter, `count` values; for a pointer, `cells` elements for each. Tame floats are at most 10."""
    chance, name, made = np.random.default_rng(zlib.crc32(str(call).encode())), call.builtin.name, []
    parameters = call.overload.parameters
    for position, type_ in enumerate(parameters):
        shape, kind = (count, type_.lanes * (cells if type_.space else 1)), dtype(type_)
        size = shape[0] * shape[1]
        with np.errstate(all="ignore"):
            data = _floats(chance, kind, size, is_tame) if type_.is_float else _integers(chance, kind, size)
        if type_.scalar == "bool":
            data = -(data & 1)
        elif type_.scalar in ("size_t", "memory_order", "memory_scope"):
            data = chance.integers(0, 3, size).astype(kind)
        elif name.startswith("bitfield") and position >= len(parameters) - 2 and "everse" not in name:
            data = chance.integers(0, parameters[0].element.width * 2 // 3, size).astype(kind)
        elif name in _SMALL_COUNTS and position == 1:
            data = np.where(chance.random(size) < 0.9, chance.integers(*_SMALL_COUNTS[name], size).astype(kind), data)
        elif name.endswith("24") and position < 2:
            data >>= 8
        data = data.reshape(shape)
        # Equal operands matter to comparisons, and are rare by chance.
        if made and made[-1].shape == shape and made[-1].dtype == kind:
            data[::7] = made[-1][::7]
        made.append(data)
    return made


def evaluate(call, inputs):
    """The results, and then what each pointer's memory holds, with undefined lanes masked."""
    parameters, results = call.overload
    outputs = []
    with np.errstate(all="ignore"):
        for sample in zip(*inputs, strict=True):
            arguments = []
            for data, type_ in zip(sample, parameters, strict=True):
                value = Lanes(data.view(dtype_of(type_.element)))
                is_scalar = type_.lanes == 1 and not type_.space
                arguments.append(
                    MemRef.holding("argument", value, 1) if type_.space else value.lane(0) if is_scalar else value
                )
            found = call_builtin(_OUTSIDE_A_LAUNCH, call, arguments, [each.type for each in results])
            outputs.append(found + [each.read_all() for each in arguments if isinstance(each, MemRef)])
    stacked = [
        move(lambda *rows: np.stack(rows).reshape(len(rows), -1), *column) for column in zip(*outputs, strict=True)
    ]
    types = [*results, *(each for each in parameters if each.space)]
    return [
        np.ma.array(each.data.view(dtype(t)), mask=each.poison_mask()) for each, t in zip(stacked, types, strict=True)
    ]


def ulps_apart(a, b):
    """The steps between floats; two zeros are 0 apart."""

    def place(data):
        bits = np.abs(data).view(f"u{data.itemsize}").astype(object)
        return np.where(np.signbit(data), -bits, bits)

    return np.abs(place(a) - place(b)).astype(float)


def disagreement(ours, theirs, ulps=0, absolute=0, signed_zeros=True):
    """The defined lanes that differ. Integers must be equal, and any NaN is as good as another."""
    data, defined = np.ma.getdata(ours), ~np.ma.getmaskarray(ours)
    if data.dtype.kind != "f":
        return (data != theirs) & defined
    with np.errstate(all="ignore"):
        near = (ulps_apart(data, theirs) <= ulps) | (np.abs(data.astype(float) - theirs) <= absolute)
    near &= ~(signed_zeros & (data == 0) & (theirs == 0) & (np.signbit(data) != np.signbit(theirs)))
    return np.where(np.isnan(data) | np.isnan(theirs), np.isnan(data) != np.isnan(theirs), ~near) & defined


def chosen_rows(language, description):
    """By the command line; and how many lanes each overload gets."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", metavar="REGEX", help="the functions whose names match")
    parser.add_argument("--lanes", type=int, default=512, help="operand lanes for each overload")
    options = parser.parse_args()
    rows = [row for row in BUILTINS if row.language == language and row.formula and re.search(options.only, row.name)]
    return rows, options.lanes


def sampled(calls):
    """Every function with every element type, at a width that takes turns. All but the many conversions are also
    taken at their narrowest, and at one of their two widest."""
    groups = defaultdict(list)
    for call in calls:
        name = re.sub(r"(convert_[a-z]+)\d+", r"\1", call.builtin.name)
        shapes = tuple((each.scalar, each.space, each.qualifier) for each in call.overload.parameters)
        groups[name, call.builtin.language, shapes].append(call)
    chosen = []
    for turn, group in enumerate(groups.values()):
        picks = [group[turn % len(group)]]
        if group[0].builtin.section != "Conversions":
            picks += [group[0], group[max(len(group) - 1 - turn % 2, 0)]]
        chosen += dict.fromkeys(picks)
    return chosen


class Tally:
    def __init__(self, rows):
        self.rows = rows
        self.overloads, self.lanes, self.excused = Counter(), 0, Counter()
        self.wrong = defaultdict(list)

    def without_faults(self, faults, call, inputs, ours, theirs, where):
        """Takes the lanes that a known fault of the driver explains out of those that differ, and counts them."""
        for names, test, reason in faults:
            if where.any() and re.fullmatch(names, call.builtin.name):
                with np.errstate(all="ignore"):
                    excused = where & test(np.ma.getdata(ours), theirs, *inputs)
                self.excused += Counter({f"{names}: {reason}": int(excused.sum())})
                where = where & ~excused
        return where

    def add(self, call, inputs, ours, theirs, differing):
        """Each of the last three is a list with an array for each output."""
        self.overloads[call.builtin] += 1
        for mine, other, where in zip(ours, theirs, differing, strict=True):
            self.lanes += int(mine.count())
            if where.any():
                sample, lane = np.argwhere(where)[0]
                given = [
                    each[sample].tolist()
                    if call.builtin.reach != "per lane"
                    else each[sample, min(lane, each.shape[1] - 1)].item()
                    for each in inputs
                ]
                self.wrong[call.builtin].append(
                    f"{call} of {given}: {mine[sample, lane]} here, {other[sample, lane]} there ({where.sum()} lanes)"
                )

    def report(self):
        """Gives the exit status."""
        for examples in self.wrong.values():
            print("DIFFERENT", "\n          ".join(examples[:2] + examples[2:][-1:]))
        for reason, lanes in self.excused.items():
            print(f"fault of the driver, {lanes:,} lanes: {reason}")
        missing = dict.fromkeys(row.name for row in self.rows if row not in self.overloads)
        print("not compared:", " ".join(missing) or "none")
        print(
            f"{len(self.overloads)} of {len(self.rows)} rows compared, in {self.overloads.total():,} overloads and"
            f" {self.lanes:,} lanes; {len(self.wrong)} rows differ"
        )
        return 1 if self.wrong or not self.overloads else 0
