"""Lowerings of the built-ins that move data: between lanes, through pointers, and among the work-items of a launch."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from mlirvec.dialects.device_functions.opencl_integers import ROUNDINGS
from mlirvec.dialects.device_functions.rows import Call
from mlirvec.ir.types import F32, I32, FloatType
from mlirvec.lowering.core.access import address
from mlirvec.lowering.core.representation import View
from mlirvec.lowering.core.scalars import convert, lane_by_lane
from mlirvec.lowering.core.site import CodeSite
from mlirvec.lowering.device_functions.terms import NoSequence
from mlirvec.lowering.gpu import threads as gpu
from mlirvec.lowering.gpu.cross_lane import from_lane, reduce_wave, reduce_workgroup
from mlirvec.lowering.llvm.code import Reg, i64
from mlirvec.lowering.llvm.indices import plus, times

Effect = Callable[..., Reg | None]

_F16 = FloatType("f16")
_TRANSFER = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt.)?")
_COORDINATES = {
    "get_global_id": "global_id", "get_group_id": "block_id", "get_local_id": "thread_id", "get_num_groups": "grid_dim",
    "get_local_size": "block_dim", "get_enqueued_local_size": "block_dim",
}  # fmt: skip


def first_element(site: CodeSite, view: View) -> Reg:
    return address(site, view, [i64(0)] * len(view.sizes))


def _transfer(site: CodeSite, call: Call, *operands: Any) -> Reg | None:
    match = _TRANSFER.fullmatch(call.builtin.name)
    assert match
    verb, aligned, half, count, rounding = match.groups("")
    *data, offset, view = operands
    code, stored, lanes = site.code, site.types.stored(view.element), int(count or 1)
    step = 4 if aligned and lanes == 3 else lanes
    place = code.advance(first_element(site, view), stored.element, times(code, code.resize(offset, "i64"), i64(step)))
    alignment = stored.width // 8 * (step if aligned and not site.on_host else 1)
    if verb == "load":
        found = code.load(Reg(stored.element, int(count or 0)), place, alignment)
        return convert(site, found, _F16, F32) if half else found
    value = (
        convert(site, data[0], call.overload.parameters[0].type, _F16, mode=ROUNDINGS[rounding]) if half else data[0]
    )
    code.store(value, place, alignment)
    return None


def _atomic(site: CodeSite, call: Call, view: View, *operands: Any) -> Reg | None:
    """Those of OpenCL C 1.x order nothing. The later ones get the strongest order and the scope of the device."""
    code, type_, pointer = site.code, call.overload.parameters[0], first_element(site, view)
    like, name = site.types.stored(view.element), re.sub("^atom(ic)?_(fetch_)?|_explicit$", "", call.builtin.name)
    if type_.is_float and not like.is_float:
        raise NoSequence
    order = "seq_cst" if type_.scalar.startswith("atomic_") else "monotonic"
    tail, size = 'syncscope("agent") ' * (not site.on_host) + order, like.width // 8
    if name == "load":
        return code.emit(like, f"load atomic {like.type}, {pointer} {tail}, align {size}")
    if name in ("store", "init"):
        code.do(f"store atomic {operands[0]}, {pointer} {tail}, align {size}")
        return None
    if name == "cmpxchg" or name.startswith("compare"):
        bits, cell = like.of(f"i{like.width}"), None if name == "cmpxchg" else first_element(site, operands[0])
        expected, new = code.load(bits, cell, size) if cell else operands[0], code.bitcast(operands[1], bits)
        pair = code.emit(Reg(f"{{ {bits.type}, i1 }}", 0), f"cmpxchg {pointer}, {expected}, {new} {tail} {order}")
        old, stored = code.members(pair, [bits, Reg("i1", 0)])
        if cell:
            code.store(old, cell, size)
        return stored if cell else old
    opcode = {"inc": "add", "dec": "sub", "exchange": "xchg"}.get(name, name)
    if opcode != "xchg":
        opcode = "f" * type_.is_float + "u" * (type_.is_unsigned and name in ("min", "max")) + opcode
    return code.emit(like, f"atomicrmw {opcode} {pointer}, {operands[0] if operands else like.filled(1)} {tail}")


def _choose(site: CodeSite, call: Call, otherwise: Reg, chosen: Reg, condition: Reg) -> Reg:
    return site.code.select(site.code.compare("slt" if condition.lanes else "ne", condition, 0), chosen, otherwise)


def _shuffle(site: CodeSite, call: Call, *operands: Reg) -> Reg:
    code, (*sources, mask) = site.code, operands
    lanes = sources[0].lanes * len(sources)
    whole = code.shuffle(sources[0], sources[1], range(lanes)) if sources[1:] else sources[0]
    return lane_by_lane(site, lambda lane: code.extract(whole, lane), code.binary("and", mask, lanes - 1))


def _along(site: CodeSite, name: str, axis: int) -> Reg:
    if name == "get_global_size":
        return times(site.code, gpu.coordinate(site, "grid_dim", axis), gpu.coordinate(site, "block_dim", axis))
    return gpu.coordinate(site, _COORDINATES[name], axis) if name in _COORDINATES else i64(0)


def _global_place(site: CodeSite) -> Reg:
    code, place = site.code, _along(site, "get_global_id", 2)
    for axis in (1, 0):
        rows = times(code, place, _along(site, "get_global_size", axis))
        place = plus(code, rows, _along(site, "get_global_id", axis))
    return place


def _own_wave_size(site: CodeSite) -> Reg:
    size, code = i64(site.target.wave_size), site.code
    rest = code.binary("sub", gpu.threads_in_block(site), times(code, gpu.wave_id(site), size))
    return code.intrinsic("umin", rest, size)


_QUERIES: dict[str, Callable[[CodeSite], Reg]] = {
    "get_global_linear_id": _global_place,
    "get_local_linear_id": gpu.place_in_block,
    "get_work_dim": lambda site: i64(3),
    "get_sub_group_id": gpu.wave_id,
    "get_sub_group_local_id": gpu.lane_id,
    "get_sub_group_size": _own_wave_size,
    "get_max_sub_group_size": lambda site: i64(site.target.wave_size),
    "get_num_sub_groups": gpu.waves_in_block,
    "get_enqueued_num_sub_groups": gpu.waves_in_block,
}


def _work_item(site: CodeSite, call: Call, *dimension: Reg) -> Reg:
    code, name = site.code, call.builtin.name
    found = i64(name.endswith(("size", "groups"))) if dimension else _QUERIES[name](site)
    # A constant dimension leaves one of these.
    for axis in range(3) if dimension else ():
        found = code.select(code.compare("eq", dimension[0], axis), _along(site, name, axis), found)
    return code.resize(found, site.types.element(site.result_types[0]))


_LOCAL_MEM_FENCE = 1


def _barrier(site: CodeSite, call: Call, *flags: Reg) -> None:
    name = call.builtin.name
    if name in ("barrier", "work_group_barrier"):
        fenced = flags[0].number if flags else None
        return gpu.barrier(site, lds_only=fenced is not None and not fenced & ~_LOCAL_MEM_FENCE)
    if name == "sub_group_barrier":
        site.code.do('fence syncscope("wavefront") acq_rel')
        site.code.call("@llvm.amdgcn.wave.barrier", None)
        return None
    order = {"read_mem_fence": "acquire", "write_mem_fence": "release"}.get(name, "acq_rel")
    scope = "" if site.on_host else f'syncscope("{"agent" if name.startswith("atomic") else "workgroup"}") '
    return site.code.do(f"fence {scope}{order}")


def _collective(site: CodeSite, call: Call, value: Reg, *place: Reg) -> Reg:
    scope, _, what = call.builtin.name.split("_", 2)
    type_ = call.overload.parameters[0]
    if (scope, what) == ("sub", "broadcast"):
        return from_lane(site, value, place[0])
    if what in ("all", "any"):
        kind, value = "and" if what == "all" else "or", site.code.resize(site.code.compare("ne", value, 0), str(I32))
    elif what.startswith("reduce"):
        kind = what[-3:] + ("" if what.endswith("add") else "numf" if type_.is_float else "su"[type_.is_unsigned] + "i")
    else:
        raise NoSequence
    if scope == "sub":
        return reduce_wave(site, kind, type_.type, value, site.target.wave_size)
    return reduce_workgroup(site, kind, type_.type, value)


_BY_SECTION: dict[str, Effect] = {
    "Relational": _choose,
    "Common": _choose,
    "Shuffles": _shuffle,
    "Loads and stores": _transfer,
    "Atomics": _atomic,
    "Work-items": _work_item,
    "Barriers and fences": _barrier,
    "Work-groups and sub-groups": _collective,
}


def lower_effect(site: CodeSite, call: Call, operands: Sequence[Reg | View]) -> Reg | None:
    builtin = call.builtin
    if builtin.name == "prefetch":
        return None
    if builtin.section not in _BY_SECTION or (builtin.reach == "launch" and site.on_host):
        raise NoSequence
    return _BY_SECTION[builtin.section](site, call, *operands)
