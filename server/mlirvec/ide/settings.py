"""What the user has chosen in the editor."""

from dataclasses import dataclass

from mlirvec.amdgpu.targets import DEFAULT_TARGET, TARGETS
from mlirvec.ide.gpu.previews import Choice


@dataclass(frozen=True, slots=True)
class EditorSettings:
    mlir_version: int | None = None
    vscale: int | None = None
    sample_inputs: bool = True
    target: str = DEFAULT_TARGET.name
    wave: bool = False
    instructions_in_hover: bool = True
    instruction_counts: bool = False

    @property
    def choice(self) -> Choice:
        return Choice(TARGETS[self.target], self.wave, self.vscale or 1)
