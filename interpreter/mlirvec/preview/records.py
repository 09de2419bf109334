"""What a preview holds. Lines and columns count from 1, and columns count characters. An op's place is its name's."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

Place = tuple[int, int]
"""A line and a column."""


@dataclass(frozen=True, slots=True)
class Instruction:
    text: str
    encoding: str
    explanation: str
    line: int | None
    """The line of the op that it comes from, or None where the compiler made it for no one op."""
    column: int | None
    label: str | None
    """The branch target that starts here."""

    @property
    def mnemonic(self) -> str:
        return self.text.partition(" ")[0]


@dataclass(frozen=True, slots=True)
class Resources:
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch_bytes: int
    """The scratch memory of each lane."""
    lds_bytes: int | None
    """The LDS of each workgroup. It is None for a device function, since kernels own the LDS."""
    occupancy: int
    """Waves for each SIMD. For a device function, the most that its registers allow."""
    max_occupancy: int
    code_bytes: int
    complete: bool
    """False if the function calls code that is not here, whose needs come on top."""


@dataclass(frozen=True, slots=True)
class Replacement:
    """New text for some characters of one line."""

    line: int
    column: int
    length: int
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    title: str
    edits: tuple[Replacement, ...]


@dataclass(frozen=True, slots=True)
class Hit:
    """Where one lane's access goes."""

    lane: int
    address: int
    """In bytes from the start of the buffer, or from an unknown byte that is the same for all lanes."""
    group: int
    """Only the lanes of one group compete for banks. For cache lines it is 0."""
    slots: tuple[int, ...]
    """The banks, or the cache lines counted through those that the wave touches."""


@dataclass(frozen=True, slots=True)
class Picture:
    """The worst access of a wave."""

    unit: Literal["bank", "cache line"]
    slots: int
    hits: tuple[Hit, ...]


@dataclass(frozen=True, slots=True)
class Remark:
    code: str
    severity: Literal["error", "warning", "info"]
    message: str
    line: int
    column: int
    also: tuple[Place, ...] = ()
    """The other ops that it is about."""
    cost: int = 0
    """The passes of LDS, cache lines or instructions that could be saved, over all those ops."""
    fix: Fix | None = None
    picture: Picture | None = None

    @property
    def places(self) -> tuple[Place, ...]:
        return (self.line, self.column), *self.also


@dataclass(frozen=True, slots=True)
class Work:
    """What the first block of a kernel asks for."""

    global_bytes_read: int
    global_bytes_written: int
    lds_bytes_moved: int
    operations: int
    """Those on floats, and all of the matrix cores. A multiply-add is two."""
    matrix_operations: int
    sampled: bool
    """Whether the figures depend on the sample inputs."""


@dataclass(frozen=True, slots=True)
class Overview:
    """A kernel as a whole."""

    work: Work | None
    """None if the block did not run to its end."""
    sentences: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Uniformity:
    name: str
    line: int
    """The line of the value's name, where it is defined."""
    column: int
    uniform: bool
    reason: str


@dataclass(frozen=True, slots=True)
class FunctionPreview:
    name: str
    symbol: str
    kernel: bool
    line: int
    end_line: int
    instructions: tuple[Instruction, ...]
    resources: Resources
    advice: tuple[Remark, ...]
    """The warnings come first, from the costliest down."""
    values: tuple[Uniformity, ...]
    overview: Overview | None = None
    """None for a device function."""


@dataclass(frozen=True, slots=True)
class Preview:
    target: str
    wave_size: int
    model: Literal["thread", "wave"]
    """Whether each thread computes a contraction of its own, or a wave shares one."""
    functions: tuple[FunctionPreview, ...]
    errors: tuple[Remark, ...]
    """Why each function that is not in `functions` is missing."""
    notes: tuple[Remark, ...]
    """Remarks on code that is in none of the functions, such as the host's."""
    assembly: str
    """The assembly as the back end wrote it."""
    is_lowered: bool = False
    """Whether the functions are in the `llvm` and `rocdl` dialects alone, so that the user's pipeline made the code."""


def as_json(record: Any) -> Any:
    """Turns a record into dictionaries and lists, with its fields as the keys. A preview loses its assembly."""
    if is_dataclass(record):
        return {each.name: as_json(getattr(record, each.name)) for each in fields(record) if each.name != "assembly"}
    return [as_json(item) for item in record] if isinstance(record, tuple) else record
