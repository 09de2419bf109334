"""All that is known of a function, for the advice on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from mlirvec.amdgpu.isa.instructions import split_mnemonic
from mlirvec.amdgpu.isa.memory import Transfer, transfer_of
from mlirvec.amdgpu.matrix.fitting import CONTRACTIONS
from mlirvec.amdgpu.targets import Target
from mlirvec.base.wording import joined
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.lowering.module import Options
from mlirvec.preview.listing import Routine
from mlirvec.preview.optimised_ir import Definition
from mlirvec.preview.records import Place, Resources
from mlirvec.preview.run.sampling import Run


@dataclass(frozen=True)
class Subject:
    """Holds one function as it is at each stage of the compilation."""

    place: Place
    is_kernel: bool
    ops: Mapping[Place, Operation]
    definition: Definition
    routine: Routine
    resources: Resources
    target: Target
    options: Options
    program: Program
    chunk: Chunk
    run: Run | None
    """None for a device function, and where a wave shares a contraction, which the interpreter does not."""

    @cached_property
    def places(self) -> dict[Operation, Place]:
        return {op: place for place, op in self.ops.items()}

    @property
    def shares_contractions(self) -> bool:
        return self.options.wave and any(op.kind in CONTRACTIONS for op in self.ops.values())

    @property
    def assumed_block(self) -> str:
        """What to add to a remark that depends on the shape of the block."""
        if self.definition.workgroup_size:
            return ""
        return f" (if a wave's threads differ only in x, from 0 to {self.target.wave_size - 1})"

    @cached_property
    def mnemonics(self) -> dict[Place | None, list[str]]:
        found = defaultdict(list)
        for statement in self.routine.statements:
            if not statement.comment.endswith(("Spill", "Reload")):
                found[statement.place].append(split_mnemonic(statement.text.partition(" ")[0])[0])
        return dict(found)

    def transfers(self, place: Place, is_load: bool, is_lds: bool) -> list[tuple[str, Transfer]]:
        """Gives the instructions of an op that move data this way."""
        return [
            (mnemonic, transfer)
            for mnemonic in self.mnemonics.get(place, ())
            if (transfer := transfer_of(mnemonic)) and transfer.is_load == is_load and (transfer.unit == "ds") == is_lds
        ]


def tally(mnemonics: Iterable[str]) -> str:
    return joined(f"{number} x {mnemonic}" for mnemonic, number in Counter(mnemonics).most_common())
