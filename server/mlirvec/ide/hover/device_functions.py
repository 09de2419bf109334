"""What hover says about OpenCL C and GLSL: of a call or declaration, of a `spirv` op, and of ops that they share."""

from mlirvec.dialects.device_functions import declared_call
from mlirvec.dialects.device_functions.mangling import demangle
from mlirvec.dialects.device_functions.matching import fitting_calls, named_call, rows_of
from mlirvec.dialects.device_functions.overloads import Overload
from mlirvec.dialects.device_functions.rows import Builtin, Call
from mlirvec.dialects.device_functions.table import BY_OP
from mlirvec.ide.hover.counterparts import counterpart
from mlirvec.ir.operations import Operation, symbol_name
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.types import FunctionType

_REACHES = {
    "per lane": "It works on each lane by itself.",
    "across lanes": "It works across lanes.",
    "memory": "It works on memory.",
    "launch": "It needs a launch.",
    "image": "Image functions cannot be evaluated.",
}


def _code(text: str) -> str:
    return f"```c\n{text}\n```"


def _facts(builtin: Builtin) -> str:
    accuracy = f" A device's `float` may be off by {builtin.ulps:g} ulp." if builtin.ulps else ""
    return f"{builtin.language}'s `{builtin.name}`. {_REACHES[builtin.reach]}{accuracy}"


def _describe(call: Call) -> list[str]:
    builtin = call.builtin
    return [*([_code(str(call))] if builtin.forms else []), builtin.doc.replace("*", r"\*"), _facts(builtin)]


def _assumptions(call: Call, signature: FunctionType) -> list[str]:
    """Says what had to be assumed, since a plain name leaves it open."""
    others = fitting_calls(call.builtin.name, signature)
    signs = {tuple(each.is_unsigned for each in other.overload.parameters) for other in others}
    notes = []
    if len(signs) > 1:
        notes.append("A signless integer is read as signed. For the other sign, write `ui32` and the like.")
    if call.builtin.language != "GLSL" and any(other.builtin.language == "GLSL" for other in others):
        notes.append("GLSL has this overload too, but the name means OpenCL C's.")
    return notes


def _describe_symbol(function: Operation) -> list[str]:
    symbol = symbol_name(function) or ""
    if function.row and function.region("body"):
        return []
    demangled, rows = demangle(symbol), rows_of(symbol)
    if not demangled:
        call = declared_call(function)
        return _describe(call) + _assumptions(call, function["function_type"]) if call else []
    if call := named_call(symbol):
        return _describe(call)
    if not rows:
        return []
    # A demangled name holds only letters, digits and underscores.
    written = _code(Overload(demangled[1], ()).show(demangled[0], "OpenCL C").removeprefix("void "))
    if rows[0].forms:
        return [written, f"OpenCL C has a `{rows[0].name}`, but not with these parameters."]
    return [written, *_describe(Call(rows[0], Overload((), ())))]


def _describe_spirv(op: Operation) -> list[str]:
    # Only a file with such ops has loaded these.
    from mlirvec.dialects.spirv.core import WITH_STAND_IN, stand_in
    from mlirvec.dialects.spirv.device_functions import call_of

    if op.kind in WITH_STAND_IN:
        return [f"It computes what `{stand_in(op).kind}` does."]
    return [_facts(builtin)] if op.kind in BY_OP and (builtin := call_of(op).builtin).language else []


def _describe_counterpart(op: Operation) -> list[str]:
    if not (found := counterpart(op)):
        return []
    names = [f"{language}: `{code}`" for language, code in (("OpenCL C", found.opencl), ("GLSL", found.glsl)) if code]
    return [". ".join(names) + ".", *([f"**They differ.** {found.warning}"] if found.warning else [])]


def explain(chunk: Chunk, op: Operation) -> list[str]:
    """Gives the sections of Markdown that follow those on the op itself."""
    if "sym_name" in op.attributes:
        return _describe_symbol(op)
    if op.broken or not op.row:
        return []
    if op.row.symbol:
        function = chunk.lookup(op, op[op.row.symbol])
        return _describe_symbol(function) if function else []
    return _describe_spirv(op) if op.kind.startswith("spirv.") else _describe_counterpart(op)
