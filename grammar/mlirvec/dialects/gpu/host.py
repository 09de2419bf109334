"""The host side of the `gpu` dialect: launching a kernel by name, device memory, and waiting."""

from collections.abc import Sequence

from mlirvec.dialects.gpu.device import async_token, launch_sizes
from mlirvec.dialects.memref import memory as memref
from mlirvec.dialects.shared.kernels import is_kernel
from mlirvec.dialects.shared.properties import flag
from mlirvec.ir.attributes import SymbolAttribute
from mlirvec.ir.checking.regions import check_passed
from mlirvec.ir.diagnostics import Violation
from mlirvec.ir.operations import Operation, WrittenType
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.spellings import newer_attribute
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I32, I64, INDEX, Attribute, Type

_CHECKS = {row.name: row.verify for row in memref.ROWS}


def _kernel_path(attribute: Attribute) -> tuple[str, ...]:
    if not isinstance(attribute, SymbolAttribute) or len(attribute.path) != 2:
        raise ValueError("a module and a kernel in it, as in @module::@kernel")
    return attribute.path


def _prepare_launch(op: Operation) -> None:
    """The module is the symbol that is looked up. The type of the sizes is index unless it is written."""
    name, op.properties["function"] = op["kernel"]
    op.properties["module"] = name
    start, end = op.locate("kernel")
    op.spans["module"], op.spans["function"] = (start, min(start + 1 + len(name.encode()), end)), (start, end)
    if not op.generic:
        written = op.written.pop() if op.written else WrittenType(INDEX, op.name_span)
        for use in (use for group, uses in op.operands.items() if group[-2:] in ("_x", "_y", "_z") for use in uses):
            use.type, use.type_span = written


def _verify_sizes(op: Operation) -> None:
    if op.type("grid_x") not in (INDEX, I32, I64):
        raise Violation("type-kind", f"the sizes of a launch are index, i32 or i64, not {op.type('grid_x')}", "grid_x")


def _verify_module(op: Operation, module: Operation) -> None:
    if module.kind != "gpu.module":
        raise Violation("symbol-kind", f"this names a {module.name}, not a gpu.module", "module")
    if (around := module.parent) and around.row and "gpu.container_module" not in around.attributes:
        raise Violation("missing-attribute", "a module that launches kernels needs `attributes {gpu.container_module}`")


def _verify_kernel(op: Operation, kernel: Operation) -> None:
    # One of these may be part-way through a lowering, with other types than the launch has.
    if kernel.kind == "func.func" and kernel.regions:
        return
    name = f"@{op['kernel'][1]}"
    if not is_kernel(kernel):
        raise Violation("symbol-kind", f"{name} is a {kernel.name} that is not marked `kernel`", "kernel")
    inputs: Sequence[Type] = kernel["function_type"].inputs
    check_passed(op.operands["operands"], inputs, "call-signature", name, op.locate("kernel"))


def _check_unranked(op: Operation) -> None:
    if op.memref("source").ranked:
        raise Violation("type-kind", f"{op.name} takes an unranked memref, not {op.type('source')}", "source")


def _registration(name: str, doc: str) -> Row:
    return Row(f"gpu.{name}", doc, "source: any_memref ->", "source", verify=_check_unranked, traits=Trait.HOST)


def _asynchronous(
    name: str, doc: str, operands: str, written: str, result: str = "", verify: Check | None = None,
    properties: Sequence[Property] = (),
) -> Row:  # fmt: skip
    signature = f"dependencies*: token, {operands} -> {result}, token?: token"
    return Row(
        f"gpu.{name}",
        doc,
        signature,
        written,
        [flag("async"), *properties],
        {"token": async_token},
        verify=verify,
        traits=Trait.HOST,
    )


ROWS = [
    Row(
        "gpu.launch_func", "Runs a kernel on every thread of a grid of blocks.",
        f"dependencies*: token, {launch_sizes('any')}, shared_memory?: i32, operands*: any, stream?: any"
        " -> token?: token",
        "", [flag("async"), Property("kernel", _kernel_path)], {"token": async_token},
        prepare=_prepare_launch, verify=_verify_sizes, symbol="module", verify_symbol=_verify_module,
        member="function", verify_member=_verify_kernel, spellings=[newer_attribute("cooperative")], traits=Trait.HOST,
    ),
    _asynchronous("wait", "Waits for the ops that gave these tokens, or with `async` joins them in one token.", "", ""),
    _asynchronous(
        "alloc", "A new buffer on the GPU.", "sizes*: index, symbols*: index", "result", "result: memref",
        _CHECKS["memref.alloc"], [flag("hostShared", "host_shared")],
    ),
    _asynchronous("dealloc", "Frees a buffer from gpu.alloc.", "source: memref", "source"),
    _asynchronous(
        "memcpy", "Copies the second buffer into the first.", "destination: memref, source: memref",
        "destination source", verify=_CHECKS["memref.copy"],
    ),
    _asynchronous(
        "memset", "Fills a buffer with a value.", "destination: memref, value@source: element(destination)",
        "destination value",
    ),
    _registration("host_register", "Lets kernels reach a buffer of the host."),
    _registration("host_unregister", "Undoes gpu.host_register."),
    Row(
        "gpu.set_default_device", "Chooses the GPU for the ops that follow.", "device@operand: i32 ->",
        traits=Trait.HOST,
    ),
]  # fmt: skip
