"""OpenCL C's loads and stores, atomics, copies and images."""

from mlirvec.dialects.device_functions.opencl_integers import ROUNDINGS, suffix
from mlirvec.dialects.device_functions.overloads import ALL_LANES, FLOATS, NUMBERS, Form
from mlirvec.dialects.device_functions.rows import Builtin, Formula, section


def _memory(name: str, forms: list[Form], doc: str, formula: Formula, family: str = "") -> Builtin:
    return Builtin(name, forms, doc, formula, "memory", takes="values", family=family)


def _transfers(lanes: int) -> list[Builtin]:
    return [
        _memory(
            f"vload{lanes}", [Form("size_t, const T* -> TN", NUMBERS, (lanes,))],
            "Reads N elements, from element offset * N on.",
            lambda k, offset, p: p.read(k.index(offset) * lanes, lanes), "vloadN",
        ),
        _memory(
            f"vstore{lanes}", [Form("TN, size_t, T* ->", NUMBERS, (lanes,))],
            "Writes N elements, from element offset * N on.",
            lambda k, data, offset, p: p.write(k.index(offset) * lanes, data), "vstoreN",
        ),
    ]  # fmt: skip


def _half_transfers(lanes: int, aligned: str) -> list[Builtin]:
    step = 4 if aligned and lanes == 3 else lanes
    where = "from element offset * N on" + ", where 3 lanes count as 4" * bool(aligned)
    count = "N" if aligned else "[N]"

    def store(rounding: str) -> Builtin:
        return _memory(
            f"vstore{aligned}_half{suffix(lanes)}{rounding}", [Form("TN, size_t, half* ->", FLOATS[1:], (lanes,))],
            f"Rounds to half, by default to the nearest, and writes {where}.",
            lambda k, data, offset, p: p.write(k.index(offset) * step, k.cast(data, "f16", ROUNDINGS[rounding])),
            f"vstore{aligned}_half{count}[_R]",
        )  # fmt: skip

    load = _memory(
        f"vload{aligned}_half{suffix(lanes)}", [Form("size_t, const half* -> floatN", (), (lanes,))],
        f"Reads halves as floats, {where}.",
        lambda k, offset, p: k.cast(p.read(k.index(offset) * step, lanes), "f32"), f"vload{aligned}_half{count}",
    )  # fmt: skip
    return [load, *map(store, ROUNDINGS)]


_TRANSFERS = [
    *(row for lanes in ALL_LANES[1:] for row in _transfers(lanes)),
    *(row for lanes in ALL_LANES for row in _half_transfers(lanes, "")),
    *(row for lanes in ALL_LANES[1:] for row in _half_transfers(lanes, "a")),
]

_WORDS = ("int", "uint", "long", "ulong")
_UPDATES: dict[str, tuple[str, Formula]] = {
    "add": ("Adds a value", lambda k, old, x: old + x),
    "sub": ("Subtracts a value", lambda k, old, x: old - x),
    "min": ("Keeps the smaller of the two", lambda k, old, x: k.fmin(old, x)),
    "max": ("Keeps the larger of the two", lambda k, old, x: k.fmax(old, x)),
    "and": ("Applies a bitwise and", lambda k, old, x: old & x),
    "or": ("Applies a bitwise or", lambda k, old, x: old | x),
    "xor": ("Applies a bitwise xor", lambda k, old, x: old ^ x),
}
_OLD_VALUE = " in one indivisible step, and gives the old value."


def _updating(update: Formula) -> Formula:
    """Orders and scopes do not matter, since work-items take turns."""
    return lambda k, p, *operands: k.update(p, update, operands[: update.__code__.co_argcount - 2])


def _atomics(name: str, operands: int, doc: str, formula: Formula, floats: tuple[str, ...] = ()) -> list[Builtin]:
    patterns = [f"volatile {space} T*{', T' * operands} -> T" for space in ("global", "local")]
    return [
        _memory(f"{prefix}_{name}", [Form(each, scalars) for each in patterns], doc + _OLD_VALUE, formula)
        for prefix, scalars in (("atomic", _WORDS[:2] + floats), ("atom", _WORDS))
    ]


def _c11(name: str, rest: str, doc: str, formula: Formula, scalars: tuple[str, ...] = _WORDS + FLOATS) -> list[Builtin]:
    """The atomics of OpenCL C 2.0. A compare-exchange has an order for each outcome."""
    operands, result = f"volatile atomic_T*{rest}".split(" ->")
    ordered = operands + ", memory_order" * (1 + name.startswith("compare"))
    family = f"atomic_{name}[_explicit]"

    def row(ending: str, *patterns: str) -> Builtin:
        forms = [Form(f"{pattern} ->{result}", scalars) for pattern in patterns]
        if name.startswith("fetch"):
            # An atomic of the size of a pointer also takes an operand of the other sign.
            others = (("I", "ulong"), ("U", "long"))
            forms += [Form(form.pattern.replace(", T", f", {x}"), (of,)) for form in forms for x, of in others]
        return _memory(f"atomic_{name}{ending}", forms, doc, formula, family)

    return [row("", operands), row("_explicit", ordered, f"{ordered}, memory_scope")]


_ATOMICS = [
    *(row for name, (doc, update) in _UPDATES.items() for row in _atomics(name, 1, doc, _updating(update))),
    *_atomics("inc", 0, "Adds 1", _updating(lambda k, old: old + 1)),
    *_atomics("dec", 0, "Subtracts 1", _updating(lambda k, old: old - 1)),
    *_atomics("xchg", 1, "Stores a value", lambda k, p, x: p.exchange(x), ("float",)),
    *_atomics(
        "cmpxchg", 2, "Stores the last operand if the memory equals the one before,",
        _updating(lambda k, old, expected, x: k.where(old == expected, x, old)),
    ),
    *(
        row
        for name, (doc, update) in _UPDATES.items()
        for row in _c11(
            f"fetch_{name}", ", T -> T", doc + _OLD_VALUE, _updating(update),
            _WORDS if name in ("and", "or", "xor") else _WORDS + FLOATS,
        )
    ),
    *_c11("exchange", ", T -> T", "Stores a value" + _OLD_VALUE, lambda k, p, x, *order: p.exchange(x)),
    *_c11("load", " -> T", "Reads a value in one indivisible step.", lambda k, p, *order: p.read(0)),
    *_c11("store", ", T ->", "Writes a value in one indivisible step.", lambda k, p, x, *order: p.write(0, x)),
    *(
        row
        for name, caveat in (("strong", ""), ("weak", " A device may also fail for no reason."))
        for row in _c11(
            f"compare_exchange_{name}", ", T*, T -> bool",
            f"Stores a value if the memory has the expected bits, and else writes what it has to the second pointer."
            f" Tells whether it stored.{caveat}",
            lambda k, p, expected, x, *order: k.compare_exchange(p, expected, x), _WORDS + FLOATS[1:],
        )
    ),
    _memory(
        "atomic_init", [Form("volatile atomic_T*, T ->", _WORDS + FLOATS[1:])], "Writes the first value of an atomic.",
        lambda k, p, x: p.write(0, x),
    ),
]  # fmt: skip

_DIRECTIONS = ("local TN*, const global TN*", "global TN*, const local TN*")
_COPIES = [
    _memory(
        "async_work_group_copy", [Form(f"{each}, size_t, event_t -> event_t", NUMBERS) for each in _DIRECTIONS],
        "The work-group copies a number of elements to the first pointer. Here the copy is done when the call returns.",
        lambda k, to, source, count, event: k.copy(to, source, count, None, event),
    ),
    _memory(
        "async_work_group_strided_copy",
        [Form(f"{each}, size_t, size_t, event_t -> event_t", NUMBERS) for each in _DIRECTIONS],
        "The same as async_work_group_copy, with a stride on the side of global memory.",
        lambda k, to, source, count, stride, event: k.copy(to, source, count, stride, event),
    ),
    _memory("wait_group_events", [Form("int, event_t* ->")], "Waits for copies to end.", lambda k, count, events: None),
    _memory(
        "prefetch", [Form("const global TN*, size_t ->", NUMBERS)], "Asks for elements to be cached.",
        lambda k, p, count: None,
    ),
]  # fmt: skip

_CHANNELS = {"f": "floats", "h": "halves", "i": "signed integers", "ui": "unsigned integers"}
_IMAGE_DOCS = {
    **{f"read_image{kind}": f"Reads or samples a pixel, as {what}." for kind, what in _CHANNELS.items()},
    **{f"write_image{kind}": f"Writes a pixel, from {what}." for kind, what in _CHANNELS.items()},
    **{f"get_image_{size}": f"The image's {size} in pixels." for size in ("width", "height", "depth")},
    "get_image_dim": "The image's sizes, as a vector.",
    "get_image_array_size": "The number of images in an array.",
    "get_image_channel_data_type": "The code of how the image stores a channel.",
    "get_image_channel_order": "The code of which channels the image has.",
    "get_image_num_mip_levels": "The number of mipmap levels.",
    "get_image_num_samples": "The number of samples in a pixel.",
}

BUILTINS = [
    *section("OpenCL C", "Loads and stores", _TRANSFERS),
    *section("OpenCL C", "Atomics", _ATOMICS),
    *section("OpenCL C", "Copies", _COPIES),
    *section("OpenCL C", "Images", [Builtin(name, [], doc, None, "image") for name, doc in _IMAGE_DOCS.items()]),
]
