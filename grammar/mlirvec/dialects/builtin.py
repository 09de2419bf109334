"""The `builtin` dialect, which is asked for every op that is written without a dialect."""

from mlirvec.dialects import func
from mlirvec.dialects.shared.functions import VISIBILITY
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Body, Property, Row
from mlirvec.ir.schema.traits import Trait

ROWS = [
    Row(
        "builtin.module", "A scope for symbols.",
        properties=[Property("sym_name", decoders.string, None, "symbol"), VISIBILITY],
        bodies=[Body()], isolated=True, symbol_table=True, aliases=("module",),
    ),
    Row(
        "builtin.unrealized_conversion_cast", "Stands for a change of type that a conversion has yet to resolve.",
        "sources@in*: any -> results*: any", "sources results", aliases=("unrealized_conversion_cast",),
        traits=Trait.DETERMINED,
    ),
    # Inside a function, these may be written without their dialect.
    *(row for row in func.ROWS if row.aliases),
]  # fmt: skip
