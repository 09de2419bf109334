"""Which GPU a kernel is for, where the user has not said."""

from mlirvec.amdgpu.matrix.instructions import MATRIX_OPS, NoInstruction, instruction_of
from mlirvec.amdgpu.targets import TARGETS, Target
from mlirvec.dialects.shared.dispatches import Dispatch, Stated


def _suits(dispatch: Dispatch, target: Target) -> bool:
    try:
        for op in dispatch.function.walk():
            if op.kind in MATRIX_OPS and not op.broken:
                instruction_of(op, target)
    except NoInstruction:
        return False
    return dispatch.wave_size in (None, target.wave_size)


def target_for(dispatch: Dispatch, usual: Target) -> Stated[Target]:
    """The one that the file names, or else the first with the kernel's wave size and matrix instructions."""
    if named := TARGETS.get(dispatch.target or ""):
        return Stated(named, "from the executable")
    found = next((each for each in (usual, *TARGETS.values()) if _suits(dispatch, each)), usual)
    return Stated(found, f"assumed{f' in place of {dispatch.target}' if dispatch.target else ''}; --target sets it")


def wrong_wave_size(dispatch: Dispatch, target: Target) -> str | None:
    """Says so if the kernel is written for other waves than the target has."""
    if dispatch.wave_size in (None, target.wave_size):
        return None
    others = " or ".join(each.name for each in TARGETS.values() if each.wave_size == dispatch.wave_size)
    advice = f"--target {others} has them" if others else "no target has them"
    return f"this is for waves of {dispatch.wave_size}, but those of {target.name} have {target.wave_size}; {advice}"
