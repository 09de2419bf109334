"""The `cf` dialect."""

from mlirvec.dialects.shared.jumps import verify_branch, verify_cond_br, verify_switch
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Property, Row

ROWS = [
    Row(
        "cf.assert", "Stops the program with a message unless the condition holds.", "condition: i1 ->", "",
        [Property("msg", decoders.string, field="message")],
    ),
    Row("cf.br", "Jumps to a block.", "destination*: any ->", verify_in_context=verify_branch, terminator=True),
    Row(
        "cf.cond_br", "Jumps to one of two blocks.", "condition: i1, then*: any, else*: any ->", "",
        [Property("branch_weights", decoders.integers, (), "weights")],
        verify=verify_cond_br, verify_in_context=verify_branch, terminator=True,
    ),
    Row(
        "cf.switch", "Jumps to the block of the matching case, or to the default.",
        "flag@operand: integer, default*: any, case*: any ->", "flag",
        [
            Property("case_values", decoders.integers, (), "cases"),
            Property("case_operand_segments", decoders.integers, (), "case_counts"),
        ],
        verify=verify_switch, verify_in_context=verify_branch, terminator=True,
    ),
]  # fmt: skip
