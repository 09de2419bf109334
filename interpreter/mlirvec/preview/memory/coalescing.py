"""How many cache lines a wave touches with each access to global memory, and how few would hold the same bytes."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlirvec.base.wording import count
from mlirvec.numerics.lanes import Array
from mlirvec.preview.memory.traffic import Traffic, buffer_of
from mlirvec.preview.records import Hit, Picture, Remark
from mlirvec.preview.run.recording import IDLE, Visit
from mlirvec.preview.run.sampling import SAMPLE_SIZE
from mlirvec.preview.subject import Subject

# A start in the middle of a line, or the usual layout of a matrix's fragments, costs this many times the fewest.
_TOLERATED = 2


def _covered(starts: Array, ends: Array) -> Array:
    """Counts, for each row, the numbers in its ranges. Those are sorted, and so are their ends."""
    before = np.concatenate([np.zeros_like(ends[:, :1]), ends[:, :-1]], axis=1)
    return np.asarray((ends - np.maximum(starts, before)).clip(0).sum(axis=1))


def cache_lines(starts: Array, piece: int, line: int) -> tuple[Array, Array]:
    """Gives, for each wave's row of addresses, the lines that it touches and the fewest that its bytes would fill."""
    starts = np.sort(starts)
    ends = np.where(starts == IDLE, 0, starts + piece)
    return _covered(starts // line, -(-ends // line)), -(-_covered(starts, ends) // line)


def _picture(starts: Array, piece: int, line: int) -> Picture:
    lanes = {
        lane: [int(each) for each in own if each != IDLE] for lane, own in enumerate(starts.T) if own.max() != IDLE
    }
    touched = {
        lane: sorted({number for each in own for number in range(each // line, (each + piece - 1) // line + 1)})
        for lane, own in lanes.items()
    }
    slots = {number: slot for slot, number in enumerate(sorted(set().union(*touched.values())))}
    hits = (Hit(lane, lanes[lane][0], 0, tuple(slots[number] for number in own)) for lane, own in touched.items())
    return Picture("cache line", len(slots), tuple(hits))


def _stride(starts: Array) -> str:
    active = starts[0][starts[0] != IDLE]
    steps, times = np.unique(np.abs(np.diff(active)), return_counts=True)
    return f"; most neighbouring lanes are {steps[times.argmax()]:,} bytes apart" if len(steps) else ""


def _remark(subject: Subject, traffic: Traffic) -> Remark:
    line, wasted, worst = subject.target.cache_line, 0, (0.0, 0, 0, traffic.visits[0].starts[0], 0)
    alike: dict[tuple[int, int], list[Visit]] = {}
    for visit in traffic.visits:
        alike.setdefault((visit.piece, visit.starts.shape[1]), []).append(visit)
    for (piece, _), visits in alike.items():
        starts = np.concatenate([each.starts for each in visits])
        touched, fewest = cache_lines(starts.reshape(len(starts), -1), piece, line)
        wasted += int((touched - fewest) @ np.repeat([v.times for v in visits], [len(v.starts) for v in visits]))
        wave = int((touched / fewest).argmax())
        if (ratio := touched[wave] / fewest[wave]) > worst[0]:
            worst = ratio, int(touched[wave]), int(fewest[wave]), starts[wave], piece
    ratio, most, least, starts, piece = worst
    name = f" of {buffer_of(traffic.operand).name}" if traffic.operand else ""
    figures = (
        f"a wave's {'load' if traffic.is_load else 'store'}{name} touches {count(most, 'cache line')} of {line} bytes"
    )
    figures += ", the fewest it could" if most == least else f", where {least} would do"
    assumed = subject.assumed_block
    if traffic.source == "samples":
        assumed += f" (if integer arguments and dynamic sizes are {SAMPLE_SIZE})"
    if ratio <= _TOLERATED:
        return Remark("cache-lines", "info", figures + assumed, *traffic.place, cost=wasted)
    message = f"not coalesced: {figures}{_stride(starts)}{assumed}"
    return Remark("uncoalesced", "warning", message, *traffic.place, cost=wasted, picture=_picture(starts, piece, line))


def coalescing_advice(subject: Subject, traffic: Sequence[Traffic]) -> Iterator[Remark]:
    for each in (each for each in traffic if not each.is_lds):
        remark = _remark(subject, each) if each.visits else None
        if remark and (remark.severity == "warning" or not each.is_partial):
            yield remark
        else:
            message = "coalescing cannot be told: how the lanes' addresses differ is not known before the run"
            yield Remark("lines-unknown", "info", message, *each.place)
