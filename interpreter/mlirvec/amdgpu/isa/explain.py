"""An instruction's encoding class, and one line on what it does."""

from functools import lru_cache

from mlirvec.amdgpu.isa.arithmetic import describe_arithmetic
from mlirvec.amdgpu.isa.control import describe_control
from mlirvec.amdgpu.isa.instructions import encoding_of, split
from mlirvec.amdgpu.isa.memory import describe_memory
from mlirvec.amdgpu.isa.modifiers import describe_modifiers

UNDESCRIBED = "no description is known"


def _describe(text: str) -> tuple[str, str]:
    parts = split(text)
    encoding = encoding_of(parts)
    if encoding in ("SALU", "SOPP"):
        meaning = describe_control(parts) or describe_arithmetic(parts)
        if meaning and parts.operands[:1] in (("exec",), ("exec_lo",)):
            meaning += "; exec is the mask of active lanes"
    else:
        meaning = describe_arithmetic(parts) if parts.mnemonic.startswith("v_") else describe_memory(parts)
    return encoding, "; ".join([meaning or UNDESCRIBED, *describe_modifiers(parts)])


@lru_cache(maxsize=4096)
def explain(text: str) -> tuple[str, str]:
    # RDNA issues two vector instructions as one.
    halves = [_describe(half) for half in text.split(" :: ")]
    return halves[0][0], ", and at once ".join(meaning for _, meaning in halves)
