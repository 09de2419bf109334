"""The ops that make pointers and go through them."""

from mlirvec.base.wording import count
from mlirvec.dialects.llvm.rows import (
    ALIGNMENT,
    BUNDLES,
    check_index,
    doubt_result,
    numbered_flags,
    operands,
    require,
    row,
    without_bundles,
)
from mlirvec.dialects.llvm.types import (
    ArrayType,
    StructType,
    is_compatible,
    is_float,
    is_pointer,
    is_unread,
    part_of,
    parts_of,
    space_of,
)
from mlirvec.dialects.shared.checks import check_mixed, spread_signature
from mlirvec.dialects.shared.properties import flag, i32
from mlirvec.ir.attributes import DYNAMIC
from mlirvec.ir.diagnostics import Doubt, Unreadable, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import FUNCTIONAL, Property
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import (
    I1,
    FunctionType,
    Type,
    VectorType,
    dimensions_of,
    element_of,
    is_signless,
    width_of,
)

ATOMIC_KINDS = {
    "xchg": "assign", "add": "add", "sub": "add", "_and": "and", "nand": None, "_or": "or", "_xor": "xor",
    "max": "maxsi", "min": "minsi", "umax": "maxui", "umin": "minui", "fadd": "add", "fsub": "add", "fmax": "maxnumf",
    "fmin": "minnumf", "uinc_wrap": None, "udec_wrap": None, "usub_cond": None, "usub_sat": None,
    "fmaximum": "maximumf", "fminimum": "minimumf", "fmaximumnum": "maxnumf", "fminimumnum": "minnumf",
}  # fmt: skip
"""How each combines, in the words of `vector`, if it can be said in those. A difference is a sum with the negation."""
# The generic form marks an operand's place so.
_DYNAMIC_INDEX = -(2**31)
_INDEX_BITS = 29
_ORDERINGS = decoders.enumeration("not_atomic unordered monotonic consume acquire release acq_rel seq_cst")
_ORDERING = Property("ordering", _ORDERINGS, None)
_SCOPE = Property("syncscope", decoders.string, None)
_VOLATILE = flag("volatile_", "volatile")
_ACCESS = [ALIGNMENT, _ORDERING, _SCOPE, _VOLATILE, flag("nontemporal")]
_MATRIX = [i32("rows"), i32("columns"), flag("is_volatile")]
# It has 32 bits up to MLIR 22, and 64 after.
_LANE_ALIGNMENT = Property("alignment", decoders.integer, None)
_IS_VOLATILE = Property("isVolatile", decoders.boolean)
_ELEMENT = Property("elem_type", decoders.type_, None, "type")


def is_atomic(op: Operation) -> bool:
    return op.properties.get("ordering") not in (None, "not_atomic")


def _check_element(op: Operation) -> None:
    if op["elem_type"] is None:
        raise Violation("type-count", f"{op.name} needs the type of its elements", op.annotation)
    if is_unread(op["elem_type"]):
        raise Unreadable


def _prepare_element_pointer(op: Operation) -> None:
    if op.generic:
        op.properties["indices"] = tuple(
            DYNAMIC if each == _DYNAMIC_INDEX else each for each in op["rawConstantIndices"]
        )
        return
    op.properties["indices"] = op["rawConstantIndices"]
    op.properties["elem_type"] = op.written[1].type if len(op.written) > 1 else None
    signature = op.written[0].type
    assert isinstance(signature, FunctionType)
    if any(map(is_unread, signature.inputs + signature.results)):
        raise Unreadable
    spread_signature(op, len(op.uses()))


def _verify_element_pointer(op: Operation) -> None:
    _check_element(op)
    check_mixed(op, "indices", "indices")
    found, at = op["elem_type"], "rawConstantIndices"
    if wide := [each for each in op.constants("indices") if each and (each if each > 0 else ~each) >> _INDEX_BITS - 1]:
        raise Violation("literal-range", f"a constant index has {_INDEX_BITS} bits, so it cannot be {wide[0]}", at)
    for index in op.constants("indices")[1:]:
        if isinstance(found, StructType):
            if index is None:
                raise Violation("position-range", f"the index into {found} must be a constant", at)
            check_index(op, found, parts_of(found), index, at)
        elif is_unread(found):
            raise Unreadable
        elif not isinstance(found, ArrayType | VectorType):
            raise Violation("position-range", f"{found} has no parts, so it takes no index", at)
        found = found.element if isinstance(found, VectorType) else part_of(found, index or 0)
    shapes = {dimensions_of(use.type) for use in op.uses()} - {()}
    if (shapes or {()}) != {dimensions_of(op.type("result"))}:
        raise Doubt("the result must have as many lanes as each vector among the operands", "result")
    if space_of(op.type("base")) != space_of(op.type("result")):
        raise Doubt("the result must be in the address space of the base", "result")


def _verify_alloca(op: Operation) -> None:
    _check_element(op)
    if not is_compatible(op["elem_type"]):
        raise Doubt(f"LLVM has no values of type {op['elem_type']}", "elem_type")


def _check_atomic_type(op: Operation, group: str, floats: bool = True) -> None:
    type_ = op.type(group)
    width = 64 if is_pointer(type_) else width_of(type_) * (floats or is_signless(type_))
    if width < 8 or width.bit_count() != 1:
        kinds = "an integer or a float" if floats else "an integer"
        message = f"an atomic access takes a pointer, or {kinds} of 8, 16, 32 or more bits, not {type_}"
        raise Violation("type-kind", message, group)


def _check_ordering(op: Operation, name: str, *unfit: str) -> None:
    require(op, name)
    if op[name] in unfit:
        raise Violation("attribute-value", f"{op.name} cannot have the ordering {op[name]}", "modifiers")


def _verify_access(op: Operation) -> None:
    if is_atomic(op):
        is_load = op.kind == "llvm.load"
        _check_atomic_type(op, "result" if is_load else "value")
        _check_ordering(op, "ordering", "release" if is_load else "acquire", "acq_rel")
        require(op, "alignment")


def _verify_update(op: Operation) -> None:
    require(op, "bin_op")
    _check_ordering(op, "ordering", "not_atomic", "unordered")
    type_ = op.type("value")
    if op["bin_op"] == "xchg":
        _check_atomic_type(op, "value")
    elif not op["bin_op"].startswith("f"):
        if not is_signless(type_) or width_of(type_) not in (8, 16, 32, 64):
            raise Violation("type-kind", f"'{op['bin_op']}' takes i8, i16, i32 or i64, not {type_}", "value")
    elif not is_float(element_of(type_)) or op.has_scalable_type:
        raise Violation("type-kind", f"'{op['bin_op']}' takes a float or a fixed vector of them, not {type_}", "value")


def _verify_exchange(op: Operation) -> None:
    _check_atomic_type(op, "value", floats=False)
    _check_ordering(op, "success_ordering", "not_atomic", "unordered")
    _check_ordering(op, "failure_ordering", "not_atomic", "unordered", "release", "acq_rel")


def _verify_masked(op: Operation) -> None:
    vector = op.vector("value" if op.has("value") else "result")
    for group in (group for group in ("mask", "pointers") if op.has(group)):
        if dimensions_of(op.type(group)) != vector.dimensions:
            message = f"the {group} must have a lane for each of {vector}"
            raise Violation("mask-shape", message, group) if op.has("pointers") else Doubt(message, group)
    if op.has("pass_thru") and op.type("pass_thru") != vector:
        raise Doubt(f"the pass_thru must be {vector}, as the result is", "pass_thru")


def _verify_strided(op: Operation) -> None:
    vector, size = op.vector("value" if op.has("value") else "result"), op["rows"] * op["columns"]
    if vector.lanes != size or op["rows"] < 0:
        raise Doubt(f"a {op['rows']}x{op['columns']} matrix has {count(size, 'element')}, but this is {vector}")


def _exchanged(op: Operation) -> Type:
    return StructType((op.type("value"), I1))


_POINTER, _MASK = "pointer: llvm_pointer", "mask: llvm_mask"
_POINTERS, _VALUE = "pointers: llvm_pointer_vector", "value: llvm_vector"
_COPY = operands("destination: llvm_pointer", "source: llvm_pointer", "length: llvm_integer") + " ->"
_MASKED_READS = {
    "load": ("Reads the lanes that the mask sets, each from its place after the pointer.", _POINTER, "?"),
    "gather": ("Reads the lanes that the mask sets, each through its own pointer.", _POINTERS, "?"),
    "expandload": ("Reads elements that follow each other into the lanes that the mask sets.", _POINTER, ""),
}
_MASKED_WRITES = {
    "store": (
        "Writes the lanes that the mask sets, each to its place after the pointer.",
        _POINTER,
        "value mask pointer",
    ),
    "scatter": ("Writes the lanes that the mask sets, each through its own pointer.", _POINTERS, "value mask pointers"),
    "compressstore": ("Writes the lanes that the mask sets, one after the other.", _POINTER, FUNCTIONAL),
}

ROWS = [
    row(
        "alloca", "Memory on the stack for so many elements, which lasts until the function returns.",
        "count@operands: llvm_integer -> result: llvm_pointer", FUNCTIONAL, [_ELEMENT, ALIGNMENT], words=["inalloca"],
        verify=_verify_alloca, traits=Trait.NONE,
    ),
    row(
        "getelementptr", "The address of an element, and then of a part of it. Only an access is held to the bounds.",
        "base: llvm_pointers, indices*: llvm_integers -> result: llvm_pointers", "base indices result",
        [_ELEMENT, Property("rawConstantIndices", decoders.integers, field="indices"),
        Property("noWrapFlags", numbered_flags("inbounds", "nusw", "nuw"), frozenset())],
        words=["inbounds", "inbounds_flag", "nusw", "nuw", "none"], prepare=_prepare_element_pointer,
        verify=_verify_element_pointer,
    ),
    row(
        "load", "Reads a value through a pointer.", f"{operands(_POINTER)} -> result: llvm_value", "pointer result",
        _ACCESS, words=["atomic", "invariant", "invariant_group"], verify=_verify_access, traits=Trait.LOAD,
    ),
    row(
        "store", "Writes a value through a pointer.", operands("value: llvm_value", _POINTER) + " ->", "value pointer",
        _ACCESS, words=["atomic", "invariant_group"], verify=_verify_access, traits=Trait.STORE,
    ),
    row(
        "atomicrmw", "Combines a value with memory in one step, and gives what was there.",
        operands(_POINTER, "value: llvm_lanes") + " -> result: =value", "pointer value",
        [Property("bin_op", decoders.enumeration(" ".join(ATOMIC_KINDS)), None), ALIGNMENT, _ORDERING, _SCOPE,
        _VOLATILE],
        verify=_verify_update, traits=Trait.ATOMIC,
    ),
    row(
        "cmpxchg", "Writes the value if memory holds the expected one. Gives what was there, and whether it wrote.",
        operands(_POINTER, "expected: =value", "value: llvm_lanes") + " -> result: llvm_value", "pointer value",
        [
            Property("success_ordering", _ORDERINGS, None), Property("failure_ordering", _ORDERINGS, None), ALIGNMENT,
            _SCOPE, _VOLATILE, flag("weak"),
        ],
        derive={"result": _exchanged}, verify=_verify_exchange, traits=Trait.ATOMIC,
    ),
    row(
        "fence", "Orders this thread's accesses. Before a barrier, it says which memory that orders.", "->", "",
        [_ORDERING, _SCOPE], traits=Trait.UNIFORM,
        verify=lambda op: _check_ordering(op, "ordering", "not_atomic", "unordered", "monotonic"),
    ),
    *(
        row(
            f"intr.masked.{name}", doc,
            operands(place, _MASK, f"pass_thru{arity}: llvm_vector") + " -> result: llvm_vector",
            FUNCTIONAL, [_LANE_ALIGNMENT], prepare=doubt_result, verify=_verify_masked, traits=Trait.LOAD,
        )
        for name, (doc, place, arity) in _MASKED_READS.items()
    ),
    *(
        row(
            f"intr.masked.{name}", doc, operands(_VALUE, place, _MASK) + " ->", written, [_LANE_ALIGNMENT],
            verify=_verify_masked, traits=Trait.STORE,
        )
        for name, (doc, place, written) in _MASKED_WRITES.items()
    ),
    row(
        "intr.matrix.column.major.load", "Reads a matrix whose columns start `stride` elements apart.",
        operands(_POINTER, "stride: llvm_integer") + " -> result: llvm_vector", "result pointer stride", _MATRIX,
        prepare=doubt_result, verify=_verify_strided, traits=Trait.LOAD,
    ),
    row(
        "intr.matrix.column.major.store", "Writes a matrix whose columns start `stride` elements apart.",
        operands(_VALUE, _POINTER, "stride: llvm_integer") + " ->", "value pointer stride", _MATRIX,
        verify=_verify_strided, traits=Trait.STORE,
    ),
    row(
        "intr.memcpy", "Copies bytes between places that do not overlap.", _COPY, FUNCTIONAL, [_IS_VOLATILE],
        traits=Trait.LOAD | Trait.WRITES,
    ),
    row(
        "intr.memmove", "Copies bytes between places that may overlap.", _COPY, FUNCTIONAL, [_IS_VOLATILE],
        traits=Trait.LOAD | Trait.WRITES,
    ),
    row(
        "intr.memset", "Fills bytes with one value.",
        operands("destination: llvm_pointer", "value: i8", "length: llvm_integer") + " ->", FUNCTIONAL, [_IS_VOLATILE],
        traits=Trait.STORE,
    ),
    row(
        "intr.prefetch", "Hints at a coming access.", operands(_POINTER) + " ->", FUNCTIONAL,
        [i32("rw"), i32("hint"), i32("cache")],
    ),
    row(
        "intr.stacksave", "Marks the top of the stack.", "-> result: llvm_pointer", "result", prepare=doubt_result,
        traits=Trait.NONE,
    ),
    row(
        "intr.stackrestore", "Ends the allocas since the mark.", operands(_POINTER) + " ->", "pointer",
        traits=Trait.NONE,
    ),
    row("intr.lifetime.start", "Hints that an alloca comes into use.", operands(_POINTER) + " ->", "pointer"),
    row("intr.lifetime.end", "Hints that an alloca goes out of use.", operands(_POINTER) + " ->", "pointer"),
    row(
        "intr.assume", "Promises that the condition holds.", f"condition@operands: i1, {BUNDLES} ->", "condition",
        split=without_bundles, traits=Trait.UNIFORM,
    ),
]  # fmt: skip
