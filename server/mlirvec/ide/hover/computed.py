"""The parts of a hover that need the interpreter: a value's lanes, and where those of an op come from."""

from mlirvec.analysis.partial import Observation
from mlirvec.analysis.provenance import provenance
from mlirvec.analysis.watching import ThreadValues
from mlirvec.ide.hover.grids import grid_lines, provenance_text
from mlirvec.ide.inline.evaluation import Evaluation
from mlirvec.ide.inline.remarks import remarks_on
from mlirvec.ide.markdown import ELLIPSIS, escaped, fenced
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.io.printing import lane_texts, summary
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk

_MOST_SHOWN = (16, 16)
_MOST_SOURCES = (8, 8)
_MOST_THREAD_RUNS = 8


def _value_grid(value: Value, seen: Observation) -> str:
    def cell(lane: int) -> str:
        text = lane_texts(seen.value.lane(lane), value.type, signed_index=True)[0]
        return f"({text})" if seen.masked_off is not None and seen.masked_off.flat[lane] else text

    return fenced("\n".join(grid_lines(cell, seen.value.shape, _MOST_SHOWN)), "text")


def _by_thread(value: Value, threads: ThreadValues, wave: int) -> str:
    runs = threads.runs_from(wave, _MOST_THREAD_RUNS + 1)
    lines = [f"{name}: {summary(lanes, value.type, _MOST_SHOWN[1])}" for name, lanes in runs[:_MOST_THREAD_RUNS]]
    return fenced("\n".join(lines + [ELLIPSIS] * (len(lines) < len(runs))), "text")


def describe_lanes(value: Value, evaluation: Evaluation) -> list[str]:
    if (seen := evaluation.of(value)) is None:
        return []
    found = seen.observation
    remarks = [
        "Lanes in parentheses are masked off." if found.masked_off is not None and found.masked_off.any() else "",
        *map(escaped, remarks_on(seen, evaluation)),
    ]
    threads = seen.differing
    return [
        _by_thread(value, threads, evaluation.focus.wave) if threads else _value_grid(value, found),
        " ".join(filter(None, remarks)),
    ]


def describe_sources(chunk: Chunk, op: Operation, vscale: int, most: int) -> list[str]:
    found = provenance(chunk, op, RunSettings(vscale))[:most]
    sections = [fenced(provenance_text(each, _MOST_SOURCES), "text") for each in found]
    return sections + [f"At a vscale of {vscale}."] * (bool(found) and op.has_scalable_type)
