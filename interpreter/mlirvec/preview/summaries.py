"""A preview's figures in words."""

from mlirvec.base.wording import joined
from mlirvec.preview.records import Preview, Remark, Resources

_MOST_LINES = 6


def resource_rows(resources: Resources) -> list[tuple[str, str]]:
    r = resources
    at_most = "at most " if r.lds_bytes is None or not r.complete else ""
    return [
        ("VGPRs", str(r.vgprs)),
        ("AGPRs", str(r.agprs)),
        ("SGPRs", str(r.sgprs)),
        ("spills", f"{r.vgpr_spills} VGPR + {r.sgpr_spills} SGPR" if r.vgpr_spills or r.sgpr_spills else "0"),
        ("scratch", f"{r.scratch_bytes} B"),
        *([] if r.lds_bytes is None else [("LDS", f"{r.lds_bytes} B")]),
        ("occupancy", f"{at_most}{r.occupancy} of {r.max_occupancy} waves"),
    ]


def describe_resources(resources: Resources) -> str:
    text = ", ".join(f"{name} {value}" for name, value in resource_rows(resources))
    return text if resources.complete else f"{text}; what its calls need comes on top"


def describe_model(preview: Preview) -> str:
    if preview.is_lowered:
        return "your own pipeline's code: the ops are LLVM's already, and go to its optimiser as they stand"
    if preview.model == "wave":
        return f"whole-wave model: the {preview.wave_size} lanes share each contraction, on the matrix cores"
    return f"per-thread model: each of the {preview.wave_size} lanes computes whole vectors of its own"


def describe_others(remark: Remark) -> str:
    """Names the other lines that a remark is about, as the end of its message."""
    lines = sorted({line for line, _ in remark.also} - {remark.line})
    more = f" and {len(lines) - _MOST_LINES} more" * (len(lines) > _MOST_LINES)
    return f" (also line{'s' * (len(lines) > 1)} {joined(lines[:_MOST_LINES])}{more})" if lines else ""
