"""What in a function's code costs more than it need, with the numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS, verdict
from mlirvec.base.wording import count
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import FloatType, VectorType, element_of
from mlirvec.preview.memory.alignment import alignment_advice
from mlirvec.preview.memory.coalescing import coalescing_advice
from mlirvec.preview.memory.conflicts import bank_advice
from mlirvec.preview.memory.traffic import traffic_of
from mlirvec.preview.records import Place, Remark
from mlirvec.preview.resources import has_too_many_sgprs, register_file, spills, vector_registers
from mlirvec.preview.subject import Subject, tally

_F16 = FloatType("f16")
_PACKABLE = re.compile(r"v_(add|sub|subrev|mul|fmac?|fma[am]k|mac|mad|min|max|minimum|maximum)(_num)?_f16$")
_NEVER_PACKED = re.compile(
    r"v_(rcp|sqrt|rsq|exp|log|sin|cos|floor|ceil|trunc|rndne|div_fixup|ldexp|cmp_\w+|m..3\w*)_f16$"
)
_ORDERED = ("vector.reduction", "vector.multi_reduction", "vector.scan", "vector.contract")


def _remark(code: str, severity: Literal["warning", "info"], message: str, place: Place) -> Remark:
    return Remark(code, severity, message, *place)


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
        threads = math.prod(subject.definition.workgroup_size or [0])
        if file.occupancy(used) == r.occupancy:
            limit = file.most_vgprs(r.occupancy + 1)
            reason = f"{used} vector registers; {limit} would allow {file.occupancy(limit)}"
        elif has_too_many_sgprs(subject.target, r.sgprs) and r.occupancy == r.max_occupancy - 1:
            reason = f"{r.sgprs} SGPRs"
        elif r.lds_bytes:
            reason = f"{r.lds_bytes} bytes of LDS for each workgroup" + (f" of {threads} threads" if threads else "")
        elif threads:
            reason = f"workgroups of {threads} threads"
        else:
            return
        message = f"occupancy is held to {r.occupancy} of {r.max_occupancy} waves by {reason}"
        yield _remark("occupancy", "info", message, subject.place)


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
        if not single:
            continue
        types = [type_ for group in op.types.values() for type_ in group if element_of(type_) == _F16]
        vector = next((type_ for type_ in types if isinstance(type_, VectorType) and type_.lanes > 1), None)
        if vector:
            message = f"this f16 arithmetic is not packed two to an instruction ({tally(single)})"
            severity: Literal["warning", "info"] = "warning" if any(map(_PACKABLE.match, single)) else "info"
            yield _remark("unpacked-f16", severity, f"{message}: {_why_unpacked(op, vector, single)}", place)
        elif types:
            scalars += [(place, mnemonic) for mnemonic in single if _PACKABLE.match(mnemonic)]
    if len(scalars) > 1:
        message = (
            f"{len(scalars)} instructions from here on work on one f16 each ({tally(name for _, name in scalars)});"
            " on vector<2xf16>, a v_pk_ instruction does two for the same cost"
        )
        yield _remark("unpacked-f16", "info", message, scalars[0][0])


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
    traffic = traffic_of(subject)
    remarks = [remark for find in (_registers, _packing, _matrix_cores) for remark in find(subject)]
    return remarks + [
        remark for find in (bank_advice, alignment_advice, coalescing_advice) for remark in find(subject, traffic)
    ]
