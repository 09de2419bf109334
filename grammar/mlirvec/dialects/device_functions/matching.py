"""Which built-in a declared function is, and what to say if it is nearly one."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from mlirvec.dialects.device_functions.mangling import demangle, mangle
from mlirvec.dialects.device_functions.overloads import CType, Overload
from mlirvec.dialects.device_functions.rows import Builtin, Call
from mlirvec.dialects.device_functions.table import BY_NAME
from mlirvec.dialects.shared.kernels import is_workgroup
from mlirvec.ir.diagnostics import Diagnostic, Note
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import (
    I32,
    I64,
    INDEX,
    DialectType,
    FunctionType,
    IntegerType,
    MemRefType,
    Type,
    VectorType,
    element_of,
    is_scalar,
)

_POINTERS = ("!llvm.ptr", "!spirv.ptr", "!ptr.ptr")
_MOST_NEAREST = 3
# Names with an underscore or a capital that libm or many a program has too.
_SHARED = (
    "lgamma_r", "abs_diff", "bit_reverse", "mem_fence", "allEqual", "bitCount", "greaterThan", "greaterThanEqual",
    "lessThan", "lessThanEqual", "notEqual", "roundEven", "shiftLeft", "shiftRight",
)  # fmt: skip


def _is_element(wanted: CType, element: Type) -> bool:
    if wanted.scalar == "size_t":
        return element == INDEX or any(_is_element(CType(name), element) for name in ("uint", "ulong"))
    if wanted.element is None:
        return isinstance(element, DialectType) or element in (I32, I64, INDEX)
    if isinstance(element, IntegerType):
        return IntegerType(element.width) == wanted.element and element.sign in ("", "su"[wanted.is_unsigned])
    return element == wanted.element


def fits(wanted: CType, type_: Type) -> bool:
    """A signless integer fits either sign. A pointer is a memref of its vectors or of their scalars, in any space."""
    if wanted.space:
        if isinstance(type_, MemRefType) and type_.ranked:
            return any(fits(CType(wanted.scalar, lanes), type_.element) for lanes in (1, wanted.lanes))
        return isinstance(type_, DialectType) and type_.name in _POINTERS
    if wanted.lanes == 1:
        return _is_element(wanted, type_)
    is_vector = isinstance(type_, VectorType) and type_.dimensions == ((wanted.lanes, False),)
    return is_vector and _is_element(wanted, element_of(type_))


def _all_fit(wanted: Sequence[CType], types: Sequence[Type]) -> bool:
    return len(wanted) == len(types) and all(map(fits, wanted, types))


def _has_type(overload: Overload, signature: FunctionType) -> bool:
    return _all_fit(overload.parameters, signature.inputs) and _all_fit(overload.results, signature.results)


def _is_spelled(wanted: CType, written: CType) -> bool:
    return wanted == written or (wanted.scalar == "size_t" and written in (CType("uint"), CType("ulong")))


def _calls(rows: Sequence[Builtin]) -> Iterator[Call]:
    return (Call(row, overload) for row in rows for overload in row.overloads)


def rows_of(symbol: str) -> list[Builtin]:
    """The built-ins that have the symbol's name. GLSL has no mangled names."""
    if demangled := demangle(symbol):
        return [row for row in BY_NAME.get(demangled[0], ()) if row.language == "OpenCL C"]
    return BY_NAME.get(symbol, [])


def named_call(symbol: str) -> Call | None:
    """What a mangled name says, whatever its declaration does."""
    if not (demangled := demangle(symbol)):
        return None
    written = demangled[1]
    for call in _calls(rows_of(symbol)):
        wanted = call.overload.parameters
        if len(wanted) == len(written) and all(map(_is_spelled, wanted, written)):
            return call
    return None


def _preference(call: Call, signature: FunctionType) -> tuple[int, ...]:
    """OpenCL C before GLSL, signed before unsigned, and local pointers where the memrefs are in a workgroup."""
    pairs = list(zip(call.overload.parameters, signature.inputs, strict=True))
    spaces = [(each.space == "local") != is_workgroup(type_) for each, type_ in pairs if isinstance(type_, MemRefType)]
    return call.builtin.language == "GLSL", sum(each.is_unsigned for each, _ in pairs), sum(spaces)


def fitting_calls(name: str, signature: FunctionType) -> list[Call]:
    """All that a plain name may mean."""
    return [call for call in _calls(BY_NAME.get(name, ())) if _has_type(call.overload, signature)]


@lru_cache(maxsize=1024)
def resolve(symbol: str, signature: FunctionType) -> Call | None:
    rows = rows_of(symbol)
    if rows and not rows[0].forms:
        return Call(rows[0], Overload((), ()))
    if call := named_call(symbol):
        return call if _has_type(call.overload, signature) else None
    return min(fitting_calls(symbol, signature), key=lambda call: _preference(call, signature), default=None)


def mlir_type(overload: Overload) -> FunctionType:
    """One way to declare it."""

    def spell(each: CType) -> Type:
        value = INDEX if each.scalar == "size_t" else each.type if each.element else I64
        return MemRefType((None,), value) if each.space else value

    return FunctionType(tuple(map(spell, overload.parameters)), tuple(map(spell, overload.results)))


def _gap(wanted: CType, given: CType | Type) -> float:
    if isinstance(given, CType):
        return 0 if _is_spelled(wanted, given) else sum(a != b for a, b in zip(wanted, given, strict=True))
    if fits(wanted, given):
        return 0
    value = given.element if isinstance(given, MemRefType) else given
    lanes = value.lanes if isinstance(value, VectorType) else 1
    kind = bool(wanted.space) != isinstance(given, MemRefType)
    return 2 * kind + (not _is_element(wanted, element_of(value))) + abs(lanes - wanted.lanes) / (lanes + wanted.lanes)


def _distance(wanted: Sequence[CType], given: Sequence[CType | Type]) -> float:
    return sum(map(_gap, wanted, given)) + 2 * abs(len(wanted) - len(given))


def nearest_calls(symbol: str, signature: FunctionType) -> list[Call]:
    """The overloads that the symbol may mean: one for each MLIR type, the nearest first."""
    demangled = demangle(symbol)

    def distance(call: Call) -> float:
        parameters, results = call.overload
        by_name = _distance(parameters, demangled[1]) if demangled else 0
        return by_name + _distance(parameters, signature.inputs) + _distance(results, signature.results)

    nearest: dict[FunctionType, Call] = {}
    for call in sorted(_calls(rows_of(symbol)), key=distance):
        if len(nearest) < _MOST_NEAREST:
            nearest.setdefault(mlir_type(call.overload), call)
    return list(nearest.values())


def _is_surely_meant(symbol: str, name: str) -> bool:
    """Whether nobody would give this name to a function of their own. C++ mangles no vector or address space."""
    demangled = demangle(symbol)
    if demangled and any(each.lanes > 1 or each.space not in ("", "private") for each in demangled[1]):
        return True
    is_coined = "_" in name or not name.islower() or name.startswith(("vload", "vstore")) or name.endswith("24")
    return is_coined and name not in _SHARED


def _may_be_meant(rows: Sequence[Builtin], signature: FunctionType) -> bool:
    """A word such as `dot` or `exp`, on as many plain vectors and scalars as the built-in takes."""
    types = signature.inputs + signature.results
    vectors = [type_ for type_ in types if not is_scalar(type_)]
    return (
        bool(vectors)
        and all(isinstance(type_, VectorType) and type_.scalable == (False,) and type_.lanes <= 16 for type_ in vectors)
        and any(len(call.overload.parameters) == len(signature.inputs) for call in _calls(rows))
    )


def check_declaration(function: Operation) -> Diagnostic | None:
    """Never an error, since MLIR lets a file declare whatever it likes."""
    symbol, signature = function["sym_name"], function["function_type"]
    rows = rows_of(symbol)
    if not rows or resolve(symbol, signature):
        return None
    name, span = rows[0].name, function.locate("sym_name")
    if call := named_call(symbol):
        message = f"this name means {call}, whose type is {mlir_type(call.overload)}, not {signature}"
        is_sure = _is_surely_meant(symbol, name) or _may_be_meant(rows, signature)
        return Diagnostic("builtin-overload", message, span, "warning") if is_sure else None
    is_sure = _is_surely_meant(symbol, name)
    if not is_sure and not _may_be_meant(rows, signature):
        return None
    demangled, nearest = demangle(symbol), nearest_calls(symbol, signature)
    languages = " or ".join(dict.fromkeys(row.language for row in rows))
    given = Overload(demangled[1], ()).show(name, "OpenCL C").removeprefix("void ") if demangled else None
    message = f"{languages} has no {given or f'{name} of the type {signature}'}"
    symbols = [mangle(name, call.overload.parameters) if demangled else name for call in nearest]
    notes = tuple(
        Note(f"it has {call}: @{spelled}{mlir_type(call.overload)}")
        for call, spelled in zip(nearest, symbols, strict=True)
    )
    if is_sure:
        return Diagnostic("builtin-overload", message, span, "warning", notes)
    return Diagnostic("builtin-overload", f"{message}, so this counts as a function of your own", span, "info", notes)
