"""OpenCL C's functions of a launch: ids, barriers, and what the work-items of a group compute together."""

from typing import Any

from mlirvec.dialects.device_functions.overloads import FLOATS, NUMBERS, Form
from mlirvec.dialects.device_functions.rows import Builtin, Formula, section


def _along(name: str, doc: str, beyond: int, formula: Formula) -> Builtin:
    return Builtin(
        name, [Form("uint -> size_t")], f"{doc}, along a dimension; {beyond} beyond the third.",
        lambda k, dimension: k.along(formula(k, k.item), dimension, beyond), "launch",
    )  # fmt: skip


def _query(name: str, result: str, doc: str, formula: Formula) -> Builtin:
    return Builtin(name, [Form(f"-> {result}")], doc, lambda k: formula(k, k.item), "launch")


_IDS = [
    _along("get_global_id", "The work-item's place in the whole launch", 0, lambda k, item: k.global_id),
    _along("get_global_size", "The work-items of the whole launch", 1, lambda k, item: k.global_size),
    _along("get_global_offset", "Where global ids start, which is 0 in a gpu.launch", 0, lambda k, item: (0, 0, 0)),
    _along("get_group_id", "The work-group's place in the launch", 0, lambda k, item: item.block),
    _along("get_num_groups", "The number of work-groups", 1, lambda k, item: item.grid.blocks),
    _along("get_local_id", "The work-item's place in its work-group", 0, lambda k, item: item.id),
    _along("get_local_size", "The work-items of this work-group", 1, lambda k, item: item.grid.threads),
    _along("get_enqueued_local_size", "The work-items of a full work-group", 1, lambda k, item: item.grid.threads),
    _query(
        "get_global_linear_id", "size_t", "The global id as one number, with the first dimension fastest.",
        lambda k, item: k.ravel_multi_index(k.global_id, k.global_size, order="F"),
    ),
    _query(
        "get_local_linear_id", "size_t", "The local id as one number, with the first dimension fastest.",
        lambda k, item: item.number,
    ),
    _query("get_work_dim", "uint", "The dimensions of the launch, which are 3 in a gpu.launch.", lambda k, item: 3),
    _query("get_sub_group_id", "uint", "The sub-group's place in its work-group.", lambda k, item: item.wave),
    _query("get_sub_group_local_id", "uint", "The work-item's place in its sub-group.", lambda k, item: item.lane),
    _query(
        "get_sub_group_size", "uint", "The work-items of this sub-group. The last one may have fewer than the others.",
        lambda k, item: k.minimum(item.grid.wave_size, item.grid.block_size - item.wave * item.grid.wave_size),
    ),
    _query(
        "get_max_sub_group_size", "uint", "The work-items of a full sub-group.", lambda k, item: item.grid.wave_size
    ),
    *(
        _query(name, "uint", f"The sub-groups of {whose} work-group.", lambda k, item: item.grid.waves)
        for name, whose in (("get_num_sub_groups", "this"), ("get_enqueued_num_sub_groups", "a full"))
    ),
]  # fmt: skip


def _collective(name: str, forms: list[Form], doc: str, formula: Formula) -> Builtin:
    return Builtin(name, forms, doc, formula, "launch", takes="values")


def _barrier(k: Any, flags: Any, *scope: Any) -> None:
    k.wait("work", flags)


_SCOPED = [Form("uint ->"), Form("uint, memory_scope ->")]
_BARRIERS = [
    _collective("barrier", _SCOPED[:1], "Waits for the whole work-group.", _barrier),
    _collective("work_group_barrier", _SCOPED, "Waits for the whole work-group.", _barrier),
    _collective("sub_group_barrier", _SCOPED, "Waits for the whole sub-group.", lambda k, *flags: k.wait("sub")),
    *(
        Builtin(name, [Form(pattern)], f"Orders this work-item's {what}.", lambda k, *flags: None, "memory")
        for name, pattern, what in (
            ("mem_fence", "uint ->", "loads and stores"),
            ("read_mem_fence", "uint ->", "loads"),
            ("write_mem_fence", "uint ->", "stores"),
            ("atomic_work_item_fence", "uint, memory_order, memory_scope ->", "accesses, by an order and a scope"),
        )
    ),
]

_COMBINED = {"add": "sum", "min": "minimum", "max": "maximum"}
_EXTENTS = {
    "reduce": "all its work-items",
    "scan_inclusive": "the work-items up to and including this one",
    "scan_exclusive": "the work-items before this one; the first gets the neutral value",
}


def _group(scope: str, scalars: tuple[str, ...], broadcasts: list[Form]) -> list[Builtin]:
    def combining(extent: str, kind: str) -> Builtin:
        return _collective(
            f"{scope}_group_{extent}_{kind}", [Form("T -> T", scalars)],
            f"The {_COMBINED[kind]} in the {scope}-group, over {_EXTENTS[extent]}.",
            lambda k, x: k.combine(scope, extent, kind, x),
        )  # fmt: skip

    def vote(name: str, whose: str, kind: str) -> Builtin:
        return _collective(
            f"{scope}_group_{name}", [Form("int -> int")],
            f"Whether x is not 0 in {whose} of the {scope}-group. True is 1 here; a device may give any but 0.",
            lambda k, x: k.combine(scope, "reduce", kind, k.truth(x)),
        )  # fmt: skip

    return [
        vote("all", "every work-item", "min"),
        vote("any", "some work-item", "max"),
        _collective(
            f"{scope}_group_broadcast", broadcasts,
            f"The value that one work-item of the {scope}-group has. All must name the same one.",
            lambda k, x, *place: k.broadcast(scope, x, place),
        ),
        *(combining(extent, kind) for extent in _EXTENTS for kind in _COMBINED),
    ]  # fmt: skip


_WIDE = ("int", "uint", "long", "ulong", *FLOATS)
_GROUPS = [
    *_group("work", _WIDE, [Form(f"T{', size_t' * count} -> T", _WIDE) for count in (1, 2, 3)]),
    *_group("sub", NUMBERS, [Form("TN, uint -> TN", NUMBERS)]),
]

BUILTINS = [
    *section("OpenCL C", "Work-items", _IDS),
    *section("OpenCL C", "Barriers and fences", _BARRIERS),
    *section("OpenCL C", "Work-groups and sub-groups", _GROUPS),
]
