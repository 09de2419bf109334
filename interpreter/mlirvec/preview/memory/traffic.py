"""The addresses of each op's accesses: from the run where that can be trusted, and else from the optimised IR."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mlirvec.dialects.shared.kernels import is_workgroup
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType, VectorType, width_of
from mlirvec.preview.addresses import lane_addresses
from mlirvec.preview.optimised_ir import LDS, PRIVATE, Access
from mlirvec.preview.records import Place
from mlirvec.preview.run.origins import Origin
from mlirvec.preview.run.recording import IDLE, Visit
from mlirvec.preview.subject import Subject

WIDEST_ACCESS = 16
# An address without its unknown addend may be negative. A multiple of this changes no bank or line.
_BIAS = 1 << 20
_REACH = 1 << 62


@dataclass(frozen=True, slots=True)
class Traffic:
    """The reads, or the writes, of one op in one memory."""

    op: Operation
    place: Place
    is_load: bool
    is_lds: bool
    visits: Sequence[Visit]
    source: Literal["run", "samples", "text"]
    """With `samples`, the addresses depend on the inputs. With `text`, they lack an addend that all lanes share."""
    memory: object = None
    """The allocation, if it is known."""
    start: int = 0
    """The byte of the allocation at which the op's buffer starts."""
    is_partial: bool = False
    """Whether the op has accesses whose addresses are not known, and which so have no visit."""

    @property
    def operand(self) -> Value | None:
        return memref_operand(self.op, self.is_lds)


def memref_operand(op: Operation, is_lds: bool) -> Value | None:
    values = (use.value for use in op.uses() if use.value)
    return next((v for v in values if isinstance(v.type, MemRefType) and is_workgroup(v.type) == is_lds), None)


def views_of(value: Value) -> list[Value]:
    """Gives a memref, and then those that it is a view of, as long as they have dimensions and the same elements."""
    chain = [value]
    while (op := chain[-1].op) and op.has("source") and not op.has_trait(Trait.ALLOCATES):
        source = op.operands["source"][0].value
        if not source or not isinstance(source.type, MemRefType) or not source.type.rank:
            break
        if not isinstance(value.type, MemRefType) or source.type.element != value.type.element:
            break
        chain.append(source)
    return chain


def buffer_of(value: Value) -> Value:
    return views_of(value)[-1]


def element_bytes(type_: MemRefType) -> int:
    """It is 0 for elements below a byte."""
    element = type_.element
    return width_of(element.element) // 8 * element.lanes if isinstance(element, VectorType) else width_of(element) // 8


def _from_run(subject: Subject) -> Iterator[Traffic]:
    if not (run := subject.run):
        return
    for stream, visits in run.recording.visits.items():
        origin, place = run.origins.of_addresses(stream.op), subject.places.get(stream.op)
        if place and not (origin & Origin.DATA or stream.is_atomic or stream.op in run.recording.apart):
            yield Traffic(
                stream.op, place, stream.is_load, stream.allocation.copies is not None, list(visits.values()),
                "samples" if origin & Origin.SAMPLE else "run", stream.allocation, stream.start,
            )  # fmt: skip


def _visit(subject: Subject, access: Access, addresses: dict[int, int]) -> Visit:
    starts = np.full((1, 1, subject.target.wave_size), IDLE)
    lowest = min(addresses.values())
    starts[0, 0, list(addresses)] = [(each - lowest // _BIAS * _BIAS) % _REACH for each in addresses.values()]
    return Visit(starts, access.size, times=1)


def _from_text(subject: Subject, accesses: Sequence[Access]) -> Iterator[Traffic]:
    has_uniform_arguments = subject.is_kernel or subject.shares_contractions
    found = lane_addresses(subject.definition, accesses, subject.target.wave_size, has_uniform_arguments)
    by_op: dict[tuple[Place, bool, bool], list[tuple[Access, dict[int, int] | None]]] = defaultdict(list)
    for access, addresses in zip(accesses, found, strict=True):
        by_op[access.place or (0, 0), access.is_load, access.space == LDS].append((access, addresses))
    for (place, is_load, is_lds), pairs in by_op.items():
        visits = [_visit(subject, access, addresses) for access, addresses in pairs if addresses]
        yield Traffic(subject.ops[place], place, is_load, is_lds, visits, "text", is_partial=len(visits) < len(pairs))


def traffic_of(subject: Subject) -> list[Traffic]:
    """Global memory counts only in a kernel, since a device function does not know its lanes' pointers."""
    ran = list(_from_run(subject))
    certain = [each for each in ran if each.source == "run"]
    done = {(each.place, each.is_load, each.is_lds) for each in certain}
    missing = [
        access
        for access in subject.definition.accesses
        if (access.space == LDS or (subject.is_kernel and access.space != PRIVATE))
        and (place := access.place) in subject.ops
        and place
        and (access.space == LDS or subject.ops[place].has_trait(Trait.READS if access.is_load else Trait.WRITES))
        and (place, access.is_load, access.space == LDS) not in done
    ]
    # Banks depend so much on the exact sizes that a sample would say nothing.
    sampled = {(each.place, each.is_load): each for each in ran if each.source == "samples" and not each.is_lds}
    for each in _from_text(subject, missing):
        certain.append(each if each.is_lds or not each.is_partial else sampled.get((each.place, each.is_load), each))
    placed = {(each.place, each.is_load) for each in certain}
    # The optimised IR has masked accesses and those of buffers as calls.
    certain += (each for key, each in sampled.items() if key not in placed)
    return sorted(certain, key=lambda each: each.place)
