"""The `rocdl` dialect: AMD's intrinsics, in one table for checking, running and lowering them."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from mlirvec.base.wording import count, joined
from mlirvec.dialects.amdgpu.lanes import SCHEDULING_BITS
from mlirvec.dialects.amdgpu.matrix import PERMUTATIONS
from mlirvec.dialects.llvm.rows import doubt_result
from mlirvec.dialects.llvm.types import StructType, is_unread
from mlirvec.dialects.shared.constants import constant_integer
from mlirvec.ir.attributes import UNIT, ArrayAttribute, NumberAttribute, OpaqueAttribute
from mlirvec.ir.checking.typing_rules import assign_types
from mlirvec.ir.diagnostics import Unreadable, Violation
from mlirvec.ir.operations import Operation, WrittenType
from mlirvec.ir.schema.rows import Row, TypeRule
from mlirvec.ir.schema.spellings import newer_op
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import I32, I64, Attribute, FunctionType, Type

_CDNA, _RDNA = ("CDNA2", "CDNA3", "CDNA4"), ("RDNA3", "RDNA4")
_EXCHANGE = Trait.PURE | Trait.CROSS_THREAD
_COLLECTIVE = Trait.PURE | Trait.COLLECTIVE
_WORDS = {
    **{word: number for number, word in enumerate(PERMUTATIONS.split())},
    **{word: 1 << bit for bit, word in enumerate(SCHEDULING_BITS)},
    "non_mem_non_sideeffect": 1, "ldsdma": 0, "all": (1 << len(SCHEDULING_BITS)) - 1, "neg_a": 1, "neg_b": 2,
    "neg_c": 4,
    "fp8_e4m3": 0, "fp8_e5m2": 1, "fp6_e2m3": 2, "fp6_e3m2": 3, "fp4_e2m1": 4,
    "glc": 1, "slc": 2, "dlc": 4, "swz": 8, "sc0": 1, "nt": 2, "sc1": 16,
}  # fmt: skip
"""The bits of each word that releases after MLIR 22 write in place of a number."""
_IN_WORDS = ("mask", "aux", "cbsz", "blgp")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str
    """A row's constraint for a value, and LLVM's type for a control."""
    is_control: bool
    """Whether the instruction needs a constant here."""


@dataclass(frozen=True, slots=True)
class Intrinsic:
    name: str
    doc: str
    listed: str = ""
    """Its parameters in LLVM's order, as `name:type`, with `#` before a control. The type is i32 unless given."""
    result: str = ""
    written: str = ""
    """As in a row."""
    traits: Trait = Trait.NONE
    families: tuple[str, ...] = ()
    """The GPUs that have it, if not all do."""
    is_newer: bool = False

    @property
    def llvm_name(self) -> str:
        return "llvm.amdgcn." + self.name.replace("_", ".")

    @property
    def parameters(self) -> list[Parameter]:
        entries = (entry.partition(":") for entry in self.listed.split())
        return [Parameter(name.lstrip("#"), type_ or "i32", name.startswith("#")) for name, _, type_ in entries]


_MFMAS = (
    "f32.16x16x16bf16.1k f32.16x16x16f16 f32.16x16x1f32 f32.16x16x2bf16 f32.16x16x32.bf16 f32.16x16x32.bf8.bf8 "
    "f32.16x16x32.bf8.fp8 f32.16x16x32.f16 f32.16x16x32.fp8.bf8 f32.16x16x32.fp8.fp8 f32.16x16x4bf16.1k "
    "f32.16x16x4f16 f32.16x16x4f32 f32.16x16x8.xf32 f32.16x16x8bf16 f32.32x32x16.bf16 f32.32x32x16.bf8.bf8 "
    "f32.32x32x16.bf8.fp8 f32.32x32x16.f16 f32.32x32x16.fp8.bf8 f32.32x32x16.fp8.fp8 f32.32x32x1f32 f32.32x32x2bf16 "
    "f32.32x32x2f32 f32.32x32x4.xf32 f32.32x32x4bf16 f32.32x32x4bf16.1k f32.32x32x4f16 f32.32x32x8bf16.1k "
    "f32.32x32x8f16 f32.4x4x1f32 f32.4x4x2bf16 f32.4x4x4bf16.1k f32.4x4x4f16 f64.16x16x4f64 f64.4x4x4f64 "
    "i32.16x16x16i8 i32.16x16x32.i8 i32.16x16x4i8 i32.16x16x64.i8 i32.32x32x16.i8 i32.32x32x32.i8 i32.32x32x4i8 "
    "i32.32x32x8i8 i32.4x4x4i8 scale.f32.16x16x128.f8f6f4 scale.f32.32x32x64.f8f6f4 "
)
_SMFMACS = (
    "f32.16x16x128.bf8.bf8 f32.16x16x128.bf8.fp8 f32.16x16x128.fp8.bf8 f32.16x16x128.fp8.fp8 f32.16x16x32.bf16 "
    "f32.16x16x32.f16 f32.16x16x64.bf16 f32.16x16x64.bf8.bf8 f32.16x16x64.bf8.fp8 f32.16x16x64.f16 "
    "f32.16x16x64.fp8.bf8 f32.16x16x64.fp8.fp8 f32.32x32x16.bf16 f32.32x32x16.f16 f32.32x32x32.bf16 "
    "f32.32x32x32.bf8.bf8 f32.32x32x32.bf8.fp8 f32.32x32x32.f16 f32.32x32x32.fp8.bf8 f32.32x32x32.fp8.fp8 "
    "f32.32x32x64.bf8.bf8 f32.32x32x64.bf8.fp8 f32.32x32x64.fp8.bf8 f32.32x32x64.fp8.fp8 i32.16x16x128.i8 "
    "i32.16x16x64.i8 i32.32x32x32.i8 i32.32x32x64.i8 "
)
_WMMAS = (
    "bf16.16x16x16.bf16 f16.16x16x16.f16 f32.16x16x16.bf16 f32.16x16x16.bf8_bf8 f32.16x16x16.bf8_fp8 "
    "f32.16x16x16.f16 f32.16x16x16.fp8_bf8 f32.16x16x16.fp8_fp8 i32.16x16x16.iu4 i32.16x16x16.iu8 i32.16x16x32.iu4 "
)


def _matrix(name: str) -> Intrinsic:
    listed, factors = "lhs:llvm_value rhs:llvm_value acc:llvm_value", "lhs rhs acc"
    if name.startswith("smfmac"):
        listed, factors = f"{listed} sparsity #cbsz #abid", f"{factors} sparsity"
    elif ".scale." in name:
        listed += " #cbsz #blgp #opselA lhs_scale #opselB rhs_scale"
        factors += " lhs_scale rhs_scale"
    elif name.startswith("mfma"):
        listed += " #cbsz #abid #blgp"
    elif name.startswith("wmma.i32"):
        listed = "#signA:i1 lhs:llvm_value #signB:i1 rhs:llvm_value acc:llvm_value #clamp:i1"
    elif not name.startswith("wmma.f32"):
        listed += " #opsel:i1"
    doc = "A matrix multiply and add, with each lane holding a fragment."
    return Intrinsic(name, doc, listed, "llvm_value", f"{factors} result", _EXCHANGE)


_IDS = {
    "workitem.id": ("The thread's place in its block", Trait.PURE | Trait.THREAD_ID),
    "workgroup.id": ("The block's place in the grid", Trait.PURE | Trait.WAVE_UNIFORM),
    "workgroup.dim": ("The threads of a block", Trait.DETERMINED),
    "grid.dim": ("The blocks of the grid", Trait.DETERMINED),
}
FUNCTIONS = {
    "exp2": "2 to the power of the operand.",
    "log": "The logarithm to base 2.", "rcp": "One over the operand.", "rsq": "One over the square root.",
    "sqrt": "The square root.",
}  # fmt: skip
_AT = "resource:llvm_resource offset scalar_offset #aux"
_TO_LDS = "destination:llvm_lds_pointer #size #offset #aux"
_LOADS_TO_LDS = "Each lane reads some bytes, and all go to LDS one after the other, from the first lane's address on."
_PAIR = "lhs rhs result"

INTRINSICS = {
    f"rocdl.{each.name}": each
    for each in (
        *(
            Intrinsic(f"{name}.{axis}", f"{doc}, along {axis}.", "", "llvm_integer", "result", traits)
            for name, (doc, traits) in _IDS.items() for axis in "xyz"
        ),
        Intrinsic("wavefrontsize", "The lanes of a wave.", "", "llvm_integer", "result", Trait.DETERMINED),
        *(
            Intrinsic(
                f"mbcnt.{half}", f"rhs plus the set bits of lhs for those of lanes {lanes} that come before this one.",
                "lhs rhs", "i32", _PAIR, Trait.PURE | Trait.THREAD_ID,
            )
            for half, lanes in (("lo", "0 to 31"), ("hi", "32 to 63"))
        ),
        Intrinsic("barrier", "Waits for all threads of the block, and for their accesses."),
        Intrinsic("s.barrier", "Waits for all waves of the block."),
        Intrinsic("s.barrier.signal", "Says that this wave has reached a barrier.", "#id", families=("RDNA4",)),
        Intrinsic("s.barrier.wait", "Waits until all waves have signalled.", "#id:i16", families=("RDNA4",)),
        Intrinsic(
            "s.waitcnt", "Waits until few enough accesses are in flight.", "#bitfield", families=(*_CDNA, "RDNA3"),
        ),
        *(
            Intrinsic(
                f"s.wait.{name}cnt", f"Waits until few enough {what} are in flight.", "#count:i16", families=("RDNA4",),
            )
            for name, what in (("ds", "LDS accesses"), ("load", "loads"), ("store", "stores"), ("exp", "exports"))
        ),
        Intrinsic("asyncmark", "Ends a group of asynchronous loads.", is_newer=True),
        Intrinsic("wait.asyncmark", "Waits until at most so many groups are in flight.", "#count:i16", is_newer=True),
        Intrinsic("s.setprio", "Sets the wave's priority.", "#priority:i16"),
        Intrinsic("s.sleep", "Lets the wave sleep.", "#count"),
        Intrinsic("s.nop", "Lets cycles pass.", "#count:i16"),
        Intrinsic("iglp.opt", "Chooses one of the scheduler's ways to interleave instructions.", "#variant"),
        Intrinsic("sched.barrier", "Lets only the kinds of instruction in the mask be scheduled across it.", "#mask"),
        Intrinsic("sched.group.barrier", "Asks for so many instructions of a kind here.", "#mask #size #groupId"),
        Intrinsic(
            "ballot", "A bit for each lane, set where it is active and the condition holds.", "condition:i1",
            "llvm_integer", "result", _COLLECTIVE,
        ),
        Intrinsic(
            "readfirstlane", "The value of the first active lane.", "source:=result", "llvm_lanes", "result",
            _COLLECTIVE,
        ),
        Intrinsic(
            "readlane", "The value of one lane.", "source:=result lane", "llvm_lanes", "source lane result",
            _COLLECTIVE,
        ),
        Intrinsic(
            "ds_bpermute", "The value of the lane whose number is a quarter of the address.", "address source", "i32",
            "address source result", _EXCHANGE,
        ),
        Intrinsic(
            "ds_swizzle", "The value of another lane, by a constant pattern.", "source pattern", "i32",
            "source pattern result", _EXCHANGE,
        ),
        Intrinsic(
            "update.dpp", "The value of a neighbouring lane, by a fixed pattern.",
            "old:=result source:=result #dppCtrl #rowMask #bankMask #boundCtrl:i1", "llvm_lanes", "result", _EXCHANGE,
        ),
        Intrinsic(
            "permlanex16", "The value of a lane in the other row of 16, which four bits of a selector choose.",
            "old:=result source:=result low high #fi:i1 #boundControl:i1", "llvm_lanes", "result low", _EXCHANGE, _RDNA,
        ),
        *(
            Intrinsic(
                f"permlane{size}.swap", f"Swaps the odd rows of {size} lanes of lhs with the even rows of rhs.",
                "lhs rhs #fi:i1 #boundControl:i1", "llvm_aggregate", _PAIR, _EXCHANGE, ("CDNA4",),
            )
            for size in (16, 32)
        ),
        *(
            Intrinsic(
                name, doc, "operand:=result", "llvm_float", "result", Trait.ELEMENTWISE, is_newer=name == "rsq",
            )
            for name, doc in FUNCTIONS.items()
        ),
        Intrinsic(
            "fmed3", "The median.", "lhs:=result rhs:=result acc:=result", "llvm_floats", "result", Trait.ELEMENTWISE,
        ),
        Intrinsic(
            "make.buffer.rsrc",
            "A descriptor of so many bytes. Outside them a read gives zero, and a write is dropped.",
            "base:llvm_pointer stride:i16 size:any flags", "llvm_pointer", "base result | base size result",
            Trait.DETERMINED,
        ),
        Intrinsic("raw.ptr.buffer.load", "Reads through a descriptor.", _AT, "llvm_lanes", "result", Trait.LOAD),
        Intrinsic(
            "raw.ptr.buffer.store", "Writes through a descriptor.", f"value:llvm_lanes {_AT}", "", "value", Trait.STORE,
        ),
        *(
            Intrinsic(
                f"raw.ptr.buffer.atomic.{name}", f"An atomic `{name}` through a descriptor.", f"value:llvm_lanes {_AT}",
                "?", "value", Trait.ATOMIC,
            )
            for name in ("fadd", "fmax", "smax", "umin")
        ),
        Intrinsic(
            "raw.ptr.buffer.atomic.cmpswap",
            "Writes the value if the buffer holds the expected one, and gives the old.",
            f"value:=result expected:=result {_AT}", "llvm_lanes", "result", Trait.ATOMIC,
        ),
        Intrinsic(
            "raw.ptr.buffer.load.lds", _LOADS_TO_LDS,
            "resource:llvm_resource destination:llvm_lds_pointer #size lane_offset scalar_offset #offset #aux",
            families=_CDNA,
        ),
        Intrinsic("global.load.lds", _LOADS_TO_LDS, f"source:llvm_global_pointer {_TO_LDS}", families=_CDNA),
        *(
            Intrinsic(
                name, _LOADS_TO_LDS, f"source:llvm_pointer {_TO_LDS}", "", "source | source destination",
                families=_CDNA, is_newer="async" in name,
            )
            for name in ("load.to.lds", "load.async.to.lds")
        ),
        *(
            Intrinsic(
                f"ds.read.tr{bits}.b64",
                f"16 lanes read a matrix of {bits}-bit elements from LDS, and each gets a column.",
                "source:llvm_lds_pointer", "llvm_lanes", "source result", Trait.READS | Trait.CROSS_THREAD, ("CDNA4",),
            )
            for bits in (4, 8, 16)
        ),
        *(
            _matrix(f"{kind}.{name}")
            for kind, names in (("mfma", _MFMAS), ("smfmac", _SMFMACS), ("wmma", _WMMAS))
            for name in names.split()
        ),
    )
}  # fmt: skip
MATRIX_INTRINSICS = [name for name in INTRINSICS if name.split(".")[1] in ("mfma", "smfmac", "wmma")]
_BY_LLVM_NAME = {
    each.llvm_name: name for name, each in INTRINSICS.items() if ".dim." not in name and name != "rocdl.barrier"
}
_OVERLOAD = re.compile(r"\.(?:v\d+)?(?:[ip]|b?f)\d+$")


def _number(attribute: Attribute) -> int | None:
    if isinstance(attribute, NumberAttribute):
        return int(attribute.value)
    if attribute == UNIT or not isinstance(attribute, OpaqueAttribute):
        return 1 if attribute == UNIT else None
    words = re.findall(r"\w+", attribute.body)[attribute.name == "#rocdl" :]
    return sum({_WORDS[word] for word in words}) if words and _WORDS.keys() >= set(words) else None


def _take_controls(op: Operation, parameters: Sequence[Parameter]) -> None:
    """They are operands, numbers in the list, or attributes. Each becomes a number, or the operand that gives one."""
    uses, names = op.uses(), [each.name for each in parameters if each.is_control]
    written = op.attributes.get("immediates")
    listed = written.value.items if written and isinstance(written.value, ArrayAttribute) else ()
    given: list[Any] = [_number(item) for item in listed]
    if op.has("controls") and len(uses) == len(parameters) and not listed:
        pairs = list(zip(parameters, uses, strict=True))
        op.operands = {each.name: [use] for each, use in pairs if not each.is_control}
        op.operands["controls"] = given = [use for each, use in pairs if each.is_control]
    elif not op.has("controls") and not listed and (op.generic or op.kind.startswith("rocdl.wmma")):
        given = [_number(op.attributes[name].value) if name in op.attributes else 0 for name in names]
    if len(given) != len(names) or (op.has("controls") and op.operands["controls"] is not given):
        wanted = joined(each.name for each in parameters)
        raise Violation("operand-count", f"{op.name} takes {count(len(parameters), 'argument')}: {wanted}")
    for name, item in zip(names, listed, strict=False):
        if _number(item) is None and (name not in _IN_WORDS or "." in str(item)):
            raise Violation("attribute-value", f"the {name} of {op.name} must be a number, not {item}", "immediates")
    if None in given:
        raise Unreadable  # A word of a release that we do not know.
    # None stands for an operand, since a copy of the op has other uses but the same properties.
    op.properties["controls"] = dict(zip(names, [None] * len(names) if op.has("controls") else given, strict=True))


def _take_types(op: Operation) -> None:
    """A function type gives those of all operands, as in the generic form."""
    if op.generic or not op.written or not op.row:
        return
    if isinstance(signature := op.written[0].type, FunctionType):
        span, uses = op.written[0].span, sorted(op.uses(), key=lambda use: use.span)
        if len(signature.inputs) != len(uses):
            raise Violation(
                "type-count", f"there are {count(len(uses), 'operand')}, but types for {len(signature.inputs)}", span
            )
        for use, type_ in zip(uses, signature.inputs, strict=True):
            use.type, use.type_span = type_, span
        op.written = [WrittenType(type_, span) for type_ in signature.results]


def _verify_swap(op: Operation) -> None:
    if op.type("result") != (wanted := StructType((I32, I32))):
        raise Violation("inferred-type", f"the result of {op.name} must be {wanted}", "result")


def _stated(group: str, otherwise: Type) -> TypeRule:
    return lambda op: op.types.get(group, otherwise)


def _size_type(op: Operation) -> Type:
    """It has 32 bits up to MLIR 21 and 64 in MLIR 22, and neither writes its type."""
    value = op.operands["size"][0].value
    return op.types.get("size", [I32 if value and value.type == I32 else I64])[0]


_DERIVED: dict[str, TypeRule] = {
    "controls": _stated("controls", I32),
    "size": _size_type,
    # Only later releases give the old value.
    "result": lambda op: [op.type("value")] * len(op.types.get("result", op.results)),
}


def _row(intrinsic: Intrinsic) -> Row:
    parameters = intrinsic.parameters
    groups = [f"{each.name}@operands: {each.type}" for each in parameters if not each.is_control]
    groups += ["controls@operands*: llvm_integer"] * any(each.is_control for each in parameters)
    result = "result?: =value" if intrinsic.result == "?" else intrinsic.result and f"result: {intrinsic.result}"
    optional = {each.partition("@")[0] for each in groups} | ({"result"} if intrinsic.result == "?" else set())

    def prepare(op: Operation) -> None:
        if any(is_unread(each.type) for each in op.written):
            raise Unreadable
        _take_types(op)
        _take_controls(op, parameters)
        if intrinsic.result not in ("", "?", "i32"):
            doubt_result(op)

    return Row(
        f"rocdl.{intrinsic.name}", intrinsic.doc, f"{joined(groups)} -> {result}",
        intrinsic.written + " | result" * (intrinsic.written.endswith(" result") and "|" not in intrinsic.written),
        derive={name: rule for name, rule in _DERIVED.items() if name in optional},
        prepare=prepare, verify=_verify_swap if intrinsic.name.endswith(".swap") else None,
        traits=intrinsic.traits, spellings=[newer_op] * intrinsic.is_newer,
    )  # fmt: skip


ROWS = list(map(_row, INTRINSICS.values()))


def controls_of(op: Operation) -> dict[str, int]:
    """Raises ValueError if one is an operand that no constant gives."""
    found = {}
    for place, (name, control) in enumerate(op["controls"].items()):
        if (number := constant_integer(op.operands["controls"][place]) if control is None else control) is None:
            raise ValueError(f"the {name} of {op.name} must be a constant")
        found[name] = number
    return found


def called_intrinsic(call: Operation) -> Operation:
    """An `llvm.call_intrinsic` as the op of this dialect that means the same. Raises ValueError if there is none."""
    name = call["intrin"]
    while name not in _BY_LLVM_NAME and _OVERLOAD.search(name):
        name = _OVERLOAD.sub("", name)
    if name not in _BY_LLVM_NAME:
        raise ValueError(f"the intrinsic {call['intrin']} is not among those that are known")
    op = copy(call)
    op.row = row = next(each for each in ROWS if each.name == _BY_LLVM_NAME[name])
    uses = [copy(use) for use in call.operands["operands"]]
    if len(uses) != len(INTRINSICS[row.name].parameters):
        raise ValueError(f"{name} takes {count(len(INTRINSICS[row.name].parameters), 'argument')}, not {len(uses)}")
    for use in uses:
        use.type_span = use.span
    op.generic, op.attributes, op.properties, op.types, op.spans = True, {}, {}, {}, {}
    op.operands, op.results = {"operands": uses}, list(map(copy, call.results))
    op.written = [WrittenType(value.type, value.span) for value in call.results]
    try:
        assign_types(op, row)
    except (Violation, Unreadable) as error:
        raise ValueError(f"this does not fit {name}: {error}") from None
    return op
