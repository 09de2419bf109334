"""Accesses that the back end cuts into narrow pieces, and whether a promise of alignment would be true."""

from collections.abc import Iterator, Sequence

from mlirvec.ir.layouts import strided_layout
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import MemRefType, VectorType
from mlirvec.preview.memory.traffic import WIDEST_ACCESS, Traffic, element_bytes, memref_operand
from mlirvec.preview.optimised_ir import LDS, PRIVATE
from mlirvec.preview.records import Remark
from mlirvec.preview.run.recording import IDLE
from mlirvec.preview.subject import Subject, tally


def _odd_row(op: Operation, is_lds: bool, wanted: int) -> int | None:
    """Gives the bytes from one row to the next, if rows do not all start at a multiple of the wanted alignment."""
    operand = memref_operand(op, is_lds)
    if not operand or not isinstance(type_ := operand.type, MemRefType) or not (layout := strided_layout(type_)):
        return None
    element = element_bytes(type_)
    rows = [
        (stride or 0) * element for stride, size in zip(layout.strides[:-1], type_.shape, strict=False) if size != 1
    ]
    return next((row for row in reversed(rows) if row % wanted), None)


def _remedy(subject: Subject, op: Operation, is_lds: bool, traffic: Sequence[Traffic], wanted: int) -> str:
    run, promise = subject.run, f"`{{alignment = {wanted}}}`"
    seen = [visit for each in traffic if each.source == "run" for visit in each.visits]
    is_broken = any((each.starts[each.starts != IDLE] % wanted).any() for each in seen)
    row = _odd_row(op, is_lds, wanted)
    if row and (is_broken or not seen):
        return f"; rows of {row} bytes do not all start at a multiple of {wanted}, so promise no more"
    if is_broken:
        return f"; some of its addresses are no multiple of {wanted}, so promise no more"
    if "alignment" not in op.properties:
        return f"; at a multiple of {wanted} the pieces could be of {wanted}"
    is_whole = run and not run.stop and not run.origins.of_addresses(op) | run.origins.of_control(op)
    if seen and is_lds and is_whole and subject.definition.workgroup_size:
        return f"; all its addresses are multiples of {wanted}, and {promise} says so"
    return f"; only if every address is a multiple of {wanted}, {promise} allows pieces of {wanted}"


def alignment_advice(subject: Subject, traffic: Sequence[Traffic]) -> Iterator[Remark]:
    by_op: dict[tuple[Operation, bool, bool], list[Traffic]] = {}
    for each in traffic:
        by_op.setdefault((each.op, each.is_load, each.is_lds), []).append(each)
    # An op has an access for each row, and for each trip of an unrolled loop. Its widest stands for all.
    accesses = sorted(subject.definition.accesses, key=lambda access: (access.size, -access.alignment))
    for access in {(each.place, each.is_load, each.space): each for each in accesses}.values():
        wanted, place = min(1 << access.size.bit_length() - 1, WIDEST_ACCESS), access.place
        if access.space == PRIVATE or access.alignment >= wanted or not place or place not in subject.ops:
            continue
        op, is_lds = subject.ops[place], access.space == LDS
        # Scalar accesses that the optimiser has merged were never whole.
        if not any(isinstance(type_, VectorType) for types in op.types.values() for type_ in types):
            continue
        transfers = subject.transfers(place, access.is_load, is_lds)
        # With fewer bytes, the back end only left out what is not used.
        is_whole = sum(each.width * each.addresses for _, each in transfers) >= access.size
        if is_whole and (width := max(each.width for _, each in transfers)) < wanted:
            own = by_op.get((op, access.is_load, is_lds), [])
            message = (
                f"this {'load' if access.is_load else 'store'} of {access.size} bytes is split into pieces of {width}"
                f" ({tally(name for name, _ in transfers)}), as its address is only known to be a multiple of"
                f" {access.alignment}{_remedy(subject, op, is_lds, own, wanted)}"
            )
            times = sum(len(visit.starts) * visit.times for each in own for visit in each.visits) or 1
            yield Remark(
                "split-access", "warning", message, *place, cost=times * (access.size // width - access.size // wanted)
            )
