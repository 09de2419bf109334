"""A kernel's summary: what its first block moves and computes, and how many blocks run at once."""

import math
from collections import Counter

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.base.wording import count
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import FloatType, Type, VectorType, element_of
from mlirvec.preview.records import Overview, Work
from mlirvec.preview.resources import SIMDS, resident_blocks
from mlirvec.preview.run.origins import Origin
from mlirvec.preview.run.recording import IDLE
from mlirvec.preview.run.sampling import SAMPLE_SIZE, Run
from mlirvec.preview.subject import Subject


def _lanes(type_: Type) -> int:
    return type_.lanes if isinstance(type_, VectorType) else 1


def _float_operations(op: Operation) -> int:
    """Of one thread. Conversions, comparisons and selections are not counted."""
    types = [use.type for use in op.uses()]
    if not op.results or not types or not isinstance(element := element_of(op.results[0].type), FloatType):
        return 0
    result = _lanes(op.results[0].type)
    if op.kind == "vector.contract":
        maps, shapes = op["indexing_maps"][:2], (op.vector("lhs").shape, op.vector("rhs").shape)
        sizes = {
            str(loop): size
            for m, shape in zip(maps, shapes, strict=True)
            for loop, size in zip(m.results, shape, strict=True)
        }
        return 2 * math.prod(sizes.values())
    if op.kind == "vector.outerproduct":
        return result * (len(types) - 1)
    if "reduction" in op.kind or ".reduce." in op.kind:
        return sum(map(_lanes, types)) - result if op.kind.startswith(("vector.", "llvm.")) else 0
    is_arithmetic = op.has_trait(Trait.ELEMENTWISE) and all(element_of(each) == element for each in types)
    return result * max(len(types) - 1, 1) if is_arithmetic else 0


def _work(subject: Subject, run: Run) -> Work:
    recording, moved = run.recording, Counter[tuple[bool, bool]]()
    for stream, visits in recording.visits.items():
        bytes_ = sum(int((each.starts != IDLE).sum()) * each.piece * each.times for each in visits.values())
        moved[stream.allocation.copies is not None, stream.is_load] += bytes_
    sizes = {each.name: 2 * each.blocks * each.m * each.n * each.k for each in instructions(subject.target)}
    plain = matrix = 0
    origin = Origin.NONE
    for block, threads in recording.threads.items():
        ops = block.ops if block else []
        origin |= run.origins.of_control(ops[0]) if ops else Origin.NONE
        for op in ops:
            # The instruction says what a matrix op of any dialect does. An unrolled loop repeats it.
            mnemonics = subject.mnemonics.get(subject.places.get(op, (0, 0)), ())
            size = max((sizes.get(name.replace("_scale", ""), 0) for name in mnemonics), default=0)
            matrix += size * recording.waves[block]
            plain += 0 if size else _float_operations(op) * threads
    return Work(
        moved[False, True], moved[False, False], moved[True, True] + moved[True, False], plain + matrix, matrix,
        bool(origin & (Origin.SAMPLE | Origin.DATA)),
    )  # fmt: skip


def _describe_work(work: Work, subject: Subject) -> str:
    global_bytes = work.global_bytes_read + work.global_bytes_written
    text = (
        f"the first block reads {work.global_bytes_read:,} B and writes {work.global_bytes_written:,} B of global"
        f" memory, moves {work.lds_bytes_moved:,} B in LDS, and does {work.operations:,} operations"
    )
    if work.operations:
        text += f", {work.matrix_operations * 100 // work.operations}% on matrix cores"
    if work.operations and global_bytes:
        text += f": {work.operations / global_bytes:.3g} for each global byte"
    if not subject.definition.workgroup_size:
        text += " (if it is one wave)"
    return text + f" (if buffers hold zeros, and integer arguments and dynamic sizes are {SAMPLE_SIZE})" * work.sampled


def _describe_residence(subject: Subject) -> list[str]:
    if not subject.definition.workgroup_size or not subject.resources.complete:
        return []
    target, threads = subject.target, math.prod(subject.definition.workgroup_size)
    limits = resident_blocks(target, subject.resources, threads, subject.resources.lds_bytes or 0)
    blocks, waves = min(limits.values()), -(-threads // target.wave_size)
    tightest = ["wave slots"] if limits["wave slots"] == blocks else [n for n, most in limits.items() if most == blocks]
    return [
        f"a {'compute unit' if target.is_cdna else 'workgroup processor'} holds {count(blocks, 'block')} of"
        f" {count(threads, 'thread')}, which is {blocks * waves / SIMDS:g} of {subject.resources.max_occupancy} waves"
        f" for each SIMD, limited by {' and '.join(tightest)}"
    ]


def summarise(subject: Subject) -> Overview:
    run, work, sentences = subject.run, None, []
    if run and run.stop:
        where = (
            f" at line {subject.places[run.stopped_at][0]}"
            if run.stopped_at in subject.places and run.stopped_at
            else ""
        )
        sentences.append(f"no totals, since a run on sample inputs stopped{where}: {run.stop}")
    elif run:
        work = _work(subject, run)
        sentences.append(_describe_work(work, subject))
    return Overview(work, (*sentences, *_describe_residence(subject)))
