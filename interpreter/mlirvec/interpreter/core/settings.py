"""What the user can choose about a run."""

from dataclasses import dataclass

from mlirvec.amdgpu.targets import DEFAULT_TARGET, Target


@dataclass(frozen=True, slots=True)
class RunSettings:
    vscale: int = 1
    row_major_matrices: bool = False
    as_hex: bool = False
    """Whether values print as their bits."""
    max_steps: int = 50_000_000
    """Ops run; 0 is no limit."""
    max_depth: int = 1000
    max_memory: int = 4 << 30
    """Bytes: of all live buffers together, and of any one value."""
    target: Target = DEFAULT_TARGET
    """Decides the size of a wave, and the layouts of matrix instructions."""
    is_target_chosen: bool = False
    """Whether the target counts even where a dispatch is for another."""
    grid: tuple[int, ...] | None = None
    """With `block`, the sizes with which the function is launched, in place of those that its file gives."""
    block: tuple[int, ...] | None = None
    check_races: bool = True
