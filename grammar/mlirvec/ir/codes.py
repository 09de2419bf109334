"""Every diagnostic's code, with its usual severity and its meaning. A code never changes once it is released."""

from mlirvec.ir.diagnostics import Severity

_ERRORS = {
    "syntax": "The grammar cannot take a token, or a bracket has no partner.",
    "too-deep": "Regions, types or expressions are nested too deeply to be checked.",
    "too-large": "A function or an alias is past one of the [limits](limits.md).",
    "undefined-value": "No visible definition has this name.",
    "redefined-value": "The name is taken in this region, or in one around it.",
    "dominance": "Some path reaches the use without passing the definition.",
    "result-number": "`%name#n` asks for a result that the name does not have.",
    "result-count": "The names on the left, or the result types, are not as many as the op's results.",
    "undefined-block": "The region has no block with this label.",
    "redefined-block": "The region already has a block with this label.",
    "undefined-alias": "No `#name` or `!name` of this chunk has this name.",
    "redefined-alias": "The chunk already defines this alias.",
    "undefined-symbol": "The enclosing module has no such `@name`.",
    "redefined-symbol": "The enclosing module already defines this `@name`.",
    "symbol-kind": "The symbol is not the kind of op that is needed.",
    "symbol-visibility": "A function without a body is public.",
    "call-signature": "A call, a function constant or a kernel does not fit the function's type.",
    "invalid-type": "A type cannot have this size, element, layout or memory space.",
    "literal-kind": "A literal is not a value of its type, or a string has an unknown escape.",
    "literal-range": "A number does not fit in its type.",
    "literal-shape": "Elements do not have the shape of their type.",
    "affine-expression": "An expression is not affine, or its names are not declared exactly once.",
    "duplicate-key": "A dictionary has the same key twice.",
    "missing-attribute": "The op lacks an attribute that it needs.",
    "attribute-value": "An attribute has the wrong kind or type, or a value that is not allowed.",
    "list-length": "A list of positions, sizes, maps or flags has the wrong length.",
    "operand-count": "The op has too many or too few operands.",
    "type-count": "The annotation has too many or too few types.",
    "type-mismatch": "A value has another type than the op says or implies.",
    "type-kind": "An operand or result is not the kind of type that the op takes.",
    "inferred-type": "A type differs from the one that follows from the rest of the op.",
    "element-type": "Two types must have the same elements.",
    "element-count": "A reshape changes the number of elements.",
    "rank": "A type has a rank that the op cannot take.",
    "operand-shape": "Operands or results must agree in shape.",
    "scalable-dimension": "A scalable dimension is cut, lost, gained or partly masked.",
    "broadcast-shape": "A dimension other than 1 would have to stretch.",
    "cast-shape": "A cast changes the shape in a way that it cannot.",
    "cast-width": "A cast or transfer has the wrong number of bits.",
    "index-count": "There is not one index for each dimension.",
    "position-range": "A constant position or dimension lies outside its type.",
    "permutation": "A list or map does not name each dimension once.",
    "slice-range": "A slice has a negative part, or leaves its source.",
    "slice-stride": "A stride must be 1.",
    "slice-type": "The type of a slice does not have the slice's sizes.",
    "reassociation": "The groups of a collapse or expansion do not fit the two shapes.",
    "dynamic-sizes": "There is not one size operand for each `?`.",
    "layout": "Strides or offsets are not those that the op needs or gives.",
    "memory-space": "A memref is in the wrong memory space.",
    "mask-bound": "A bound of a constant mask is out of range, or only some are zero.",
    "mask-shape": "A mask does not have one lane for each lane that it governs.",
    "masked-op": "`vector.mask` does not hold one maskable op, or does not pass on its results.",
    "permutation-map": "A transfer's map does not lay the vector onto the memref.",
    "indexing-map": "A contraction's map does not fit its iterators or its operand.",
    "contraction": "The dimensions of a contraction do not add up.",
    "combining-kind": "The kind of a reduction or atomic does not suit its elements.",
    "map-operands": "An affine map, set or layout gets the wrong number of dimensions or symbols.",
    "map-results": "An affine map has the wrong number of results.",
    "affine-operand": "A value cannot be an affine dimension or symbol here.",
    "loop-step": "A constant step is not positive.",
    "duplicate-case": "A switch has the same case twice.",
    "branch-target": "A branch has the wrong number of successors, or enters the entry block.",
    "branch-arguments": "A branch passes other values than its block takes.",
    "region-count": "The op has too many or too few regions.",
    "region-arguments": "A region's arguments are not those that the op passes.",
    "block-count": "The region may have only one block.",
    "missing-terminator": "A block does not end with a terminator.",
    "wrong-terminator": "A region ends with the terminator of another kind of region.",
    "yield-mismatch": "A terminator passes other values than the op around it takes.",
    "misplaced-op": "The op cannot stand here.",
    "warp-distribution": "The lanes' shares do not make up the whole vector.",
    "matrix-shape": "No matrix instruction has this shape, or a fragment has the wrong length for it.",
    "matrix-operands": "A matrix instruction cannot combine these element types.",
    "matrix-modifier": "A modifier does not apply to this matrix instruction.",
}
_WARNINGS = {
    "unknown-op": "A known dialect has no such op. It is an error if the name has no dialect at all.",
    "deprecated": "The spelling is that of an earlier MLIR release.",
    "meaningless-op": "MLIR's verifier accepts the op, but its types or attributes contradict each other.",
    "builtin-overload": (
        "A declaration has the name of an OpenCL C or GLSL built-in, but none of its types. It is only an info if the"
        " name is an everyday word."
    ),
    "out-of-bounds": "Constants prove that an access leaves its memref, tensor or vector.",
    "false-in-bounds": "Constants prove that an unmasked transfer leaves a dimension that it promises to stay in.",
    "strided-access": (
        "A masked, expanding or compressing access is to a memref whose last stride is not 1. MLIR 22 lowers it as if"
        " it were."
    ),
    "shift-overflow": "Every lane is shifted by the width or more.",
    "division-by-zero": "A constant divisor is zero in some lane.",
    "poison-use": "Poison decides a branch, an address or a divisor, or is printed.",
    "undefined-check-variable": (
        "No directive or `-D` defines this FileCheck variable. Only the [server](server.md#lit-tests) says so."
    ),
    "misspelt-directive": (
        "FileCheck would pass over a line that is nearly a directive. Only the [server](server.md#lit-tests) says so."
    ),
}

CODES: dict[str, tuple[Severity, str]] = {
    **{code: ("error", meaning) for code, meaning in _ERRORS.items()},
    **{code: ("warning", meaning) for code, meaning in _WARNINGS.items()},
    "newer-mlir": (
        "info",
        "Only releases after MLIR 22 accept this. It is an error if the version is set to 22 or less.",
    ),
    "unused-value": ("hint", "Nothing uses the results of an op without side effects."),
}
