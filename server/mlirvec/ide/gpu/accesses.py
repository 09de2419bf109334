"""What a kernel's preview says of the load or store under the cursor, for an inspector."""

from dataclasses import dataclass

from mlirvec.ide.cursor import function_of, op_at
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.schema.traits import Trait
from mlirvec.preview.records import Place, Preview, Remark


@dataclass(frozen=True, slots=True)
class Access:
    function: tuple[Chunk, Operation]
    place: Place

    def advice_in(self, preview: Preview) -> list[Remark]:
        return [each for function in preview.functions for each in function.advice if self.place in each.places]


def access_at(program: Program, offset: int) -> Access | None:
    """Gives the op that reads or writes memory at the offset, or just before it."""
    for chunk, op in (op_at(program, each) for each in (offset, max(offset - 1, 0))):
        moves_data = op.has_trait(Trait.READS) or op.has_trait(Trait.WRITES)
        if moves_data and (function := function_of(op)):
            return Access((chunk, function), chunk.line_and_column(program.source, op))
    return None
