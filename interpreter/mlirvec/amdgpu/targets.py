"""The GPUs that code is lowered for."""

from dataclasses import dataclass

TRIPLE = "amdgcn-amd-amdhsa"
MOST_THREADS = 1024
"""The most threads in one workgroup."""

_OCP = ("f8E4M3FN", "f8E5M2")
_FNUZ = ("f8E4M3FNUZ", "f8E5M2FNUZ")


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    family: str
    wave_size: int
    fp8: tuple[str, ...] = ()
    """The 8-bit floats that its instructions take: those that they call fp8 and bf8."""
    lds_bytes: int = 64 << 10
    """The most that one workgroup can have."""

    @property
    def is_cdna(self) -> bool:
        return self.family.startswith("CDNA")

    @property
    def cache_line(self) -> int:
        """The bytes in a line of the first vector cache."""
        return 64 if self.family == "CDNA2" else 128


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "CDNA2", 64),
        Target("gfx942", "CDNA3", 64, _FNUZ),
        Target("gfx950", "CDNA4", 64, _OCP, 160 << 10),
        Target("gfx1100", "RDNA3", 32),
        Target("gfx1201", "RDNA4", 32, _OCP),
    )
}
DEFAULT_TARGET = TARGETS["gfx942"]
CDNA = tuple(target.family for target in TARGETS.values() if target.is_cdna)
"""The families with MFMA."""
