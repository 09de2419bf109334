"""What in a function's code costs more than it need, with the numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mlirvec.amdgpu.isa.instructions import split_mnemonic
from mlirvec.amdgpu.isa.memory import Transfer, transfer_of
from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS, verdict
from mlirvec.amdgpu.targets import Target
from mlirvec.base.wording import count, joined
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FloatType, VectorType, element_of
from mlirvec.lowering.module import Options
from mlirvec.preview.addresses import lds_addresses
from mlirvec.preview.banks import BANK_BYTES, bank_count, best_padding, cost
from mlirvec.preview.listing import Routine
from mlirvec.preview.optimised_ir import LDS, PRIVATE, Access, Definition
from mlirvec.preview.records import Place, Remark, Resources
from mlirvec.preview.resources import has_too_many_sgprs, register_file, spills, vector_registers

_WIDEST_ACCESS = 16
_F16 = FloatType("f16")
_PACKABLE = re.compile(r"v_(add|sub|subrev|mul|fmac?|fma[am]k|mac|mad|min|max|minimum|maximum)(_num)?_f16$")
_NEVER_PACKED = re.compile(
    r"v_(rcp|sqrt|rsq|exp|log|sin|cos|floor|ceil|trunc|rndne|div_fixup|ldexp|cmp_\w+|m..3\w*)_f16$"
)
_ORDERED = ("vector.reduction", "vector.multi_reduction", "vector.scan", "vector.contract")

Pattern = tuple[tuple[int, int], ...]
"""Each active lane, and its address."""


@dataclass(frozen=True)
class Subject:
    """Holds one function as it is at each stage of the compilation."""

    place: Place
    is_kernel: bool
    ops: Mapping[Place, Operation]
    definition: Definition
    routine: Routine
    resources: Resources
    target: Target
    options: Options

    @cached_property
    def mnemonics(self) -> dict[Place | None, list[str]]:
        found = defaultdict(list)
        for statement in self.routine.statements:
            if not statement.comment.endswith(("Spill", "Reload")):
                found[statement.place].append(split_mnemonic(statement.text.partition(" ")[0])[0])
        return dict(found)

    def transfers(self, access: Access) -> list[tuple[str, Transfer]]:
        """Gives the instructions of the access's op that move data the same way."""
        return [
            (mnemonic, transfer)
            for mnemonic in self.mnemonics.get(access.step.place, ())
            if (transfer := transfer_of(mnemonic))
            and transfer.is_load == access.is_load
            and (transfer.unit == "ds") == (access.space == LDS)
        ]


def _remark(code: str, severity: Literal["warning", "info"], message: str, place: Place) -> Remark:
    return Remark(code, severity, message, *place)


def _tally(mnemonics: Iterable[str]) -> str:
    return joined(f"{number} x {mnemonic}" for mnemonic, number in Counter(mnemonics).most_common())


def _registers(subject: Subject) -> Iterator[Remark]:
    r, file = subject.resources, register_file(subject.target)
    used = vector_registers(r.vgprs, r.agprs)
    if r.vgpr_spills or r.sgpr_spills:
        found = list(spills(subject.routine, subject.is_kernel))
        parts = []
        if r.vgpr_spills:
            where = f"and {r.scratch_bytes} bytes of scratch memory a lane" if r.scratch_bytes else "AGPRs included"
            parts.append(f"{count(r.vgpr_spills, 'VGPR')}, with {used} in use, {where}")
        if r.sgpr_spills:
            parts.append(f"{count(r.sgpr_spills, 'SGPR')} to lanes of VGPRs, with {r.sgprs} in use")
        lines = Counter(each.place[0] for each, _, _ in found if each.place and each.place != subject.place)
        busiest = f"; most are at line {lines.most_common(1)[0][0]}" if lines else ""
        message = f"this spills {' and '.join(parts)}{busiest}; keep fewer or smaller vectors live at once"
        yield _remark("spill", "warning", message, subject.place)
    elif r.occupancy < r.max_occupancy:
        if file.occupancy(used) == r.occupancy:
            limit = file.most_vgprs(r.occupancy + 1)
            reason = f"{used} vector registers; {limit} would allow {file.occupancy(limit)}"
        elif has_too_many_sgprs(subject.target, r.sgprs) and r.occupancy == r.max_occupancy - 1:
            reason = f"{r.sgprs} SGPRs"
        elif r.lds_bytes:
            reason = f"{r.lds_bytes} bytes of LDS for each workgroup, together with the workgroup's size"
        else:
            return
        message = f"occupancy is held to {r.occupancy} of {r.max_occupancy} waves by {reason}"
        yield _remark("occupancy", "info", message, subject.place)


def _alignment(subject: Subject) -> Iterator[Remark]:
    # An op has an access for each row, and for each trip of an unrolled loop. Its widest stands for all.
    accesses = sorted(subject.definition.accesses, key=lambda access: (access.size, -access.alignment))
    for access in {(each.step.place, each.is_load, each.space): each for each in accesses}.values():
        wanted, place = min(1 << access.size.bit_length() - 1, _WIDEST_ACCESS), access.step.place
        if access.space == PRIVATE or access.alignment >= wanted or not place or place not in subject.ops:
            continue
        op = subject.ops[place]
        # Scalar accesses that the optimiser has merged were never whole.
        if not any(isinstance(type_, VectorType) for types in op.types.values() for type_ in types):
            continue
        transfers = subject.transfers(access)
        # With fewer bytes, the back end only left out what is not used.
        is_whole = sum(each.width * each.addresses for _, each in transfers) >= access.size
        if is_whole and (width := max(each.width for _, each in transfers)) < wanted:
            message = (
                f"this {'load' if access.is_load else 'store'} of {access.size} bytes is split into pieces of {width}"
                f" ({_tally(name for name, _ in transfers)}), as its address is only known to be a multiple of"
                f" {access.alignment}; at a multiple of {wanted} the pieces could be of {wanted}"
            )
            if "alignment" in op.properties:
                message += f", and `{{alignment = {wanted}}}` promises that"
            yield _remark("split-access", "warning", message, place)


def _why_unpacked(op: Operation, vector: VectorType, mnemonics: list[str]) -> str:
    if not any(map(_PACKABLE.match, mnemonics)):
        return "there is no packed form of that"
    if op.kind in _ORDERED:
        return "each step needs the one before; add halves of the vector elementwise first"
    if vector.shape and vector.shape[-1] % 2:
        return f"a row of {vector} has an odd number of lanes"
    return "the back end did not keep its lanes in pairs"


def _packing(subject: Subject) -> Iterator[Remark]:
    scalars: list[tuple[Place, str]] = []
    for place, op in subject.ops.items():
        single = [m for m in subject.mnemonics.get(place, ()) if _PACKABLE.match(m) or _NEVER_PACKED.match(m)]
        types = [type_ for group in op.types.values() for type_ in group if element_of(type_) == _F16]
        vector = next((type_ for type_ in types if isinstance(type_, VectorType) and type_.lanes > 1), None)
        if single and vector:
            message = f"this f16 arithmetic is not packed two to an instruction ({_tally(single)})"
            severity: Literal["warning", "info"] = "warning" if any(map(_PACKABLE.match, single)) else "info"
            yield _remark("unpacked-f16", severity, f"{message}: {_why_unpacked(op, vector, single)}", place)
        elif types:
            scalars += [(place, mnemonic) for mnemonic in single if _PACKABLE.match(mnemonic)]
    if len(scalars) > 1:
        message = (
            f"{len(scalars)} instructions from here on work on one f16 each ({_tally(name for _, name in scalars)});"
            " on vector<2xf16>, a v_pk_ instruction does two for the same cost"
        )
        yield _remark("unpacked-f16", "info", message, scalars[0][0])


def _conflict(subject: Subject, access: Access, addresses: Mapping[int, int]) -> tuple[float, str] | None:
    """Gives how many times slower the access is than it might be, and the words for that."""
    target, transfers = subject.target, subject.transfers(access)
    width = min(access.size, access.alignment, _WIDEST_ACCESS)
    name = f"a {'read' if access.is_load else 'write'} of {count(width, 'byte')} a lane"
    if transfers:
        name, widest = max(transfers, key=lambda pair: pair[1].width)
        name, width = f"each half of {name}" if widest.addresses > 1 else name, widest.width
    found = cost(target, addresses, width, access.is_load)
    if found.passes == found.least:
        return None
    first, second = found.clash[:2]
    message = (
        f"LDS bank conflict, {len(found.clash)}-way: {name} takes {found.passes} passes, not {found.least}; lanes"
        f" {first} and {second} are {abs(addresses[second] - addresses[first])} bytes apart, and meet in one of"
        f" {bank_count(target)} banks"
    )
    if padding := best_padding(target, addresses, width, access.is_load):
        message += "; padding each {} bytes by {} makes it {}".format(*padding)
    return found.passes / found.least, message


def _patterns(subject: Subject) -> dict[Place, dict[Pattern | None, Access]]:
    """Gives, for each op that uses LDS, the ways in which its lanes' addresses lie. None stands for an unknown way."""
    definition = subject.definition
    is_shared = subject.options.wave and any(op.kind in CONTRACTIONS for op in subject.ops.values())
    all_addresses = lds_addresses(definition, subject.target.wave_size, subject.is_kernel or is_shared)
    found: dict[Place, dict[Pattern | None, Access]] = defaultdict(dict)
    for access, addresses in zip(definition.accesses, all_addresses, strict=True):
        if access.space == LDS and access.step.place:
            # The accesses of an unrolled loop differ by whole words, which changes nothing.
            start = min(addresses.values()) // BANK_BYTES * BANK_BYTES if addresses else 0
            pattern = tuple((lane, address - start) for lane, address in addresses.items()) if addresses else None
            found[access.step.place][pattern] = access
    return found


def _banks(subject: Subject) -> Iterator[Remark]:
    last = subject.target.wave_size - 1
    assumed = "" if subject.definition.workgroup_size else f" (if a wave's threads differ only in x, from 0 to {last})"
    for place, patterns in _patterns(subject).items():
        conflicts = (_conflict(subject, access, dict(pattern)) for pattern, access in patterns.items() if pattern)
        if worst := max(filter(None, conflicts), default=None):
            yield _remark("bank-conflict", "warning", worst[1] + assumed, place)
        elif None in patterns:
            message = "LDS bank conflicts cannot be told: how the lanes' addresses differ is not known before the run"
            yield _remark("banks-unknown", "info", message, place)
        else:
            yield _remark("no-bank-conflict", "info", f"no LDS bank conflicts{assumed}", place)


def _matrix_cores(subject: Subject) -> Iterator[Remark]:
    for place, op in subject.ops.items():
        if op.kind not in CONTRACTIONS or not (
            found := verdict(op, subject.target, subject.options.row_major_matrices)
        ):
            continue
        if not found.instruction:
            yield _remark("matrix-misfit", "info", f"the matrix cores cannot take this: {found.text}", place)
        elif subject.options.wave:
            yield _remark("matrix-fit", "info", f"a whole wave computes this as {found.text}", place)
        else:
            spent = count(len(subject.mnemonics.get(place, ())), "instruction")
            message = f"each thread computes all of this, in {spent}; a whole wave would take {found.text} (--wave)"
            yield _remark("matrix-fit", "info", message, place)


def advise(subject: Subject) -> list[Remark]:
    return [remark for find in (_registers, _alignment, _packing, _banks, _matrix_cores) for remark in find(subject)]
