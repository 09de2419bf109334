"""The GPUs that code is lowered for."""

from dataclasses import dataclass

TRIPLE = "amdgcn-amd-amdhsa"


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    family: str
    wave_size: int


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "CDNA2", 64),
        Target("gfx942", "CDNA3", 64),
        Target("gfx950", "CDNA4", 64),
        Target("gfx1100", "RDNA3", 32),
        Target("gfx1201", "RDNA4", 32),
    )
}
DEFAULT_TARGET = TARGETS["gfx942"]
