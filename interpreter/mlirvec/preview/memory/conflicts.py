"""Bank conflicts: one remark for each LDS buffer, with the layout that suits all its accesses best."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlirvec.base.wording import count
from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType
from mlirvec.numerics.lanes import Array
from mlirvec.preview.memory.banks import Move, banks_of, clash, groups, passes
from mlirvec.preview.memory.fixes import longer_rows
from mlirvec.preview.memory.layouts import Geometry, Padding, Pattern, Swizzle, best_layouts, together
from mlirvec.preview.memory.traffic import WIDEST_ACCESS, Traffic, buffer_of, element_bytes, memref_operand, views_of
from mlirvec.preview.records import Fix, Hit, Picture, Place, Remark
from mlirvec.preview.resources import resident_blocks
from mlirvec.preview.run.recording import IDLE
from mlirvec.preview.subject import Subject


@dataclass(frozen=True, slots=True)
class _Use:
    """What one op does to the buffer."""

    traffic: Traffic
    instruction: str
    patterns: Sequence[Pattern]
    is_merged: bool
    """Whether the instruction is wider than the op, and so does the work of others too."""
    has_instruction: bool


def _use(subject: Subject, traffic: Traffic) -> _Use:
    transfers = subject.transfers(traffic.place, traffic.is_load, is_lds=True)
    name, widest = max(transfers, key=lambda pair: pair[1].width, default=("", None))
    patterns, is_merged = [], False
    for visit in traffic.visits:
        starts, piece = visit.starts.reshape(-1, visit.starts.shape[-1]), visit.piece
        aligned = int(np.gcd.reduce(starts[starts != IDLE], initial=piece))
        move = Move(subject.target, min(aligned & -aligned, WIDEST_ACCESS), traffic.is_load)
        if widest:
            move = Move(subject.target, widest.width, traffic.is_load, widest.addresses > 1)
        if move.width > piece:
            is_merged, piece = True, move.width
            if traffic.source == "run":
                # Each instruction starts where the first of the accesses that it has merged does.
                starts = starts[((starts % move.span == 0) | (starts == IDLE)).all(axis=1)]
        if len(starts := starts[(starts != IDLE).any(axis=1)]):
            patterns.append(Pattern(move, starts, piece, np.full(len(starts), visit.times)))
    if widest and widest.addresses > 1:
        name = f"each half of {name}"
    elif not widest and patterns:
        name = f"a {'read' if traffic.is_load else 'write'} of {count(patterns[0].move.width, 'byte')} a lane"
    return _Use(traffic, name, together(patterns), is_merged, bool(widest))


def _picture(move: Move, addresses: Array) -> Picture:
    hits = [
        Hit(lane, int(addresses[lane]), number, tuple(banks_of(move, int(addresses[lane]))))
        for number, lanes in enumerate(groups(move).tolist())
        for lane in lanes
        if addresses[lane] != IDLE
    ]
    return Picture("bank", move.banks, tuple(sorted(hits, key=lambda hit: hit.lane)))


def _worst_instruction(use: _Use) -> tuple[str, Picture]:
    found = []
    for pattern in use.patterns:
        addresses = pattern.instructions()[0]
        taken = passes(pattern.move, addresses)
        totals, least = taken.sum(axis=1), (taken > 0).sum(axis=1)
        row = int((totals / least).argmax())
        found.append((int(totals[row]), int(least[row]), pattern.move, addresses[row]))
    total, fewest, move, addresses = max(found, key=lambda each: each[0] / each[1])
    lanes = clash(move, addresses)
    text = (
        f"LDS bank conflict, {len(lanes)}-way: {use.instruction} takes {total} passes, not {fewest}; lanes {lanes[0]}"
        f" and {lanes[1]} are {abs(addresses[lanes[1]] - addresses[lanes[0]])} bytes apart, and meet in one of"
        f" {move.banks} banks"
    )
    return text, _picture(move, addresses)


def _keeps_rows(view: Value) -> bool:
    """Whether a view follows a change in the length of its source's rows, unlike one that merges or restates them."""
    return view.op is not None and view.op.kind in ("memref.subview", "memref.assume_alignment", "memref.transpose")


def _alignment(subject: Subject, users: Mapping[Place, Operation]) -> int:
    """The most that any of the ops needs or promises."""
    transfers = (
        each for place in users for is_load in (True, False) for _, each in subject.transfers(place, is_load, True)
    )
    promised = (op.properties.get("alignment") or 1 for op in users.values())
    return max([1, *promised, *(1 << (each.width - 1).bit_length() for each in transfers)])


def _may_swizzle(subject: Subject, buffer: Value, users: Iterable[Operation], uses: Sequence[_Use]) -> bool:
    """A swizzle changes the indices of every access, so each must be known, and must move one piece of one row."""
    traced = {use.traffic.op for use in uses if use.traffic.source == "run" and use.traffic.operand is buffer}
    return (
        bool(subject.run and not subject.run.stop)
        and all(op in traced or op.has_trait(Trait.FREES) for op in users)
        and all(visit.starts.shape[1] == 1 for use in uses for visit in use.traffic.visits)
        and not any(use.is_merged for use in uses)
    )


def _geometries(subject: Subject, buffer: Value, uses: Sequence[_Use]) -> Iterator[Geometry]:
    """A buffer of one dimension has no rows, so it is tried with several."""
    type_ = buffer.type
    layout = strided_layout(type_) if isinstance(type_, MemRefType) and type_.is_static and type_.rank else None
    if not isinstance(type_, MemRefType) or not layout or None in layout.strides or layout.strides[-1] != 1:
        return
    chains = {place: views_of(each) for place, op in subject.ops.items() if (each := memref_operand(op, is_lds=True))}
    users = {place: subject.ops[place] for place, chain in chains.items() if chain[-1] is buffer}
    # A copy may be a load into LDS, which writes the pieces of a wave one after the other, whatever the rows are.
    is_copied = any(
        op.has_trait(Trait.READS | Trait.WRITES) and not op.has_trait(Trait.ATOMIC) for op in users.values()
    )
    keeps_rows = all(_keeps_rows(view) for place in users for view in chains[place][:-1])
    if is_copied or not keeps_rows or not (element := element_bytes(type_)) or layout.offset != 0:
        return
    may_swizzle = _may_swizzle(subject, buffer, users.values(), uses) and not type_.layout
    size = (type_.shape[0] or 0) * (layout.strides[0] or 0) * element
    rows = [(layout.strides[-2] or 0) * element] if type_.rank > 1 else [128, 256, 512] * may_swizzle
    room = subject.target.lds_bytes - (subject.resources.lds_bytes or size)
    for row in (row for row in rows if 0 < row < size and not row % element):
        yield Geometry(
            row, element, _alignment(subject, users), room // -(-size // row), may_swizzle and not size % row
        )


def _blocks(subject: Subject, added: int) -> int:
    threads = math.prod(subject.definition.workgroup_size or [subject.target.wave_size])
    lds_bytes = (subject.resources.lds_bytes or 0) + added
    return min(resident_blocks(subject.target, subject.resources, threads, lds_bytes).values())


def _added_bytes(buffer: Value, layout: Padding | Swizzle) -> int:
    assert isinstance(buffer.type, MemRefType)
    if isinstance(layout, Swizzle):
        return 0
    sizes = [size or 0 for size in buffer.type.shape]
    rows = math.prod(sizes[:-1]) if len(sizes) > 1 else -(-sizes[0] * element_bytes(buffer.type) // layout.row)
    return rows * layout.added


def _describe(subject: Subject, buffer: Value, layout: Padding | Swizzle) -> tuple[str, Fix | None]:
    assert isinstance(buffer.type, MemRefType)
    element, is_flat = element_bytes(buffer.type), buffer.type.rank == 1
    row = layout.row // element
    if isinstance(layout, Swizzle):
        rows = row if is_flat else 1
        divisor, chunk = rows * layout.rows_alike, layout.chunk // element
        index = "index" if is_flat else "row"
        formula = f"{index}{f' / {divisor}' * (divisor > 1)} % {layout.phases}{f' * {chunk}' * (chunk > 1)}"
        counted = ", with the rows counted through all outer dimensions" * (buffer.type.rank > 2)
        return f"xoring each {'index' if is_flat else 'column'} with `{formula}`{counted}", None
    longer, added = row + layout.added // element, _added_bytes(buffer, layout)
    before, after = _blocks(subject, 0), _blocks(subject, added)
    price = f"{added:,} more bytes" + f", so {count(after, 'block')} at once and not {before}" * (after < before)
    if is_flat:
        return f"adding `index / {row} * {longer - row}` to each index ({price})", None
    return f"padding its rows from {row} to {longer} elements ({price})", longer_rows(subject, buffer, longer)


def _remedy(subject: Subject, buffer: Value, uses: Sequence[_Use]) -> tuple[str, Fix | None]:
    patterns = together([_within(each, use.traffic.start) for use in uses for each in use.patterns])
    now, least = map(sum, zip(*(each.cost() for each in patterns), strict=True))
    known = "known " * any(use.traffic.is_partial for use in uses)
    text = f"; the {known}accesses to {buffer.name} take {now:,} passes, not {least:,}"
    shapes = list(_geometries(subject, buffer, uses))
    if not (found := [each for shape in shapes for each in best_layouts(patterns, shape)]):
        return text + ", and no padding that was tried lowers that" * bool(shapes), None
    # A padding is the simpler change, but it may cost a block.
    total, layout = min(
        found,
        key=lambda each: (each[0], -_blocks(subject, _added_bytes(buffer, each[1])), isinstance(each[1], Swizzle)),
    )
    words, fix = _describe(subject, buffer, layout)
    return f"{text}; {words} makes that {total:,}", fix


def _within(pattern: Pattern, start: int) -> Pattern:
    """Counts the addresses from the start of the buffer, which may be a view in the middle of an allocation."""
    return replace(pattern, starts=np.where(pattern.starts == IDLE, IDLE, pattern.starts - start)) if start else pattern


def _buffer_advice(subject: Subject, buffer: Value | None, uses: Sequence[_Use]) -> Iterator[Remark]:
    merged = {use.traffic.is_load for use in uses if use.is_merged}
    # The instruction of another op stands for one that has none.
    counted = [use for use in uses if use.has_instruction or use.traffic.is_load not in merged]
    wasted: dict[Place, tuple[int, _Use]] = {}
    for use in counted:
        if waste := sum(now - least for now, least in (each.cost() for each in use.patterns)):
            wasted[use.traffic.place] = waste + wasted.get(use.traffic.place, (0,))[0], use
        elif use.patterns and not use.traffic.is_partial:
            yield Remark(
                "no-bank-conflict", "info", f"no LDS bank conflicts{subject.assumed_block}", *use.traffic.place
            )
        elif use.traffic.is_partial:
            message = "LDS bank conflicts cannot be told: how the lanes' addresses differ is not known before the run"
            yield Remark("banks-unknown", "info", message, *use.traffic.place)
    if wasted:
        place = max(wasted, key=lambda each: wasted[each][0])
        message, picture = _worst_instruction(wasted[place][1])
        remedy, fix = _remedy(subject, buffer, counted) if buffer else ("", None)
        yield Remark(
            "bank-conflict", "warning", message + remedy + subject.assumed_block, *place,
            tuple(each for each in wasted if each != place), sum(waste for waste, _ in wasted.values()), fix, picture,
        )  # fmt: skip


def bank_advice(subject: Subject, traffic: Sequence[Traffic]) -> Iterator[Remark]:
    buffers: dict[object, list[_Use]] = defaultdict(list)
    for each in (each for each in traffic if each.is_lds):
        buffers[buffer_of(each.operand) if each.operand else each.memory or each.place].append(_use(subject, each))
    for buffer, uses in buffers.items():
        yield from _buffer_advice(subject, buffer if isinstance(buffer, Value) else None, uses)
