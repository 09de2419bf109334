"""The built-in functions of OpenCL C and GLSL. Only a file that may use one imports the modules of this package."""

from typing import TYPE_CHECKING

from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Operation

if TYPE_CHECKING:
    from mlirvec.dialects.builtins.rows import Call

# Those of `mlir-runner`'s libraries, which many files declare.
_RUNNER_FUNCTIONS = ("print", "rtclock", "nanoTime")


def _may_be_builtin(op: Operation) -> bool:
    """Whether it is worth loading the table. A function with a body is the user's own, whatever its name."""
    if "function_type" not in op.properties or op.broken or op.region("body"):
        return False
    return not op["sym_name"].startswith(_RUNNER_FUNCTIONS)


def declared_call(function: Operation) -> "Call | None":
    """The built-in that a function without a body is."""
    if not _may_be_builtin(function):
        return None
    from mlirvec.dialects.builtins.matching import resolve

    return resolve(function["sym_name"], function["function_type"])


def near_miss(op: Operation) -> Diagnostic | None:
    """For a declaration that has a built-in's name, but none of its types."""
    if not _may_be_builtin(op):
        return None
    from mlirvec.dialects.builtins.matching import check_declaration

    return check_declaration(op)
