"""What an op is like. Analyses ask these, so that a new op needs no entry in any of them.

Each trait is a promise. An op that makes none may read and write any memory, and may differ from thread to thread.
"""

from enum import Flag, auto
from functools import cache


class Trait(Flag):
    NONE = 0

    # Control.
    FUNCTION = auto()
    """It defines or declares a function, with the property `function_type`."""
    DEVICE_CODE = auto()
    """Its region runs on the threads of a GPU."""
    HOST = auto()
    """It drives a GPU from the host, and has no place in a kernel."""
    CALL = auto()
    """It runs a function: the one that the row's `symbol` names, or else its first operand."""
    RETURN = auto()
    """It leaves a function with the results."""
    LOOP = auto()
    """The first block of its last region runs once for each trip."""
    COUNTED = auto()
    """It is a loop over the indices between its operands `lower` and `upper`."""
    PARALLEL = auto()
    """It is a counted loop whose trips may run in any order, so that none passes values to the next."""
    BRANCH = auto()
    """Its operands choose one region to run. A jump between blocks is known by its successors instead."""
    SCOPE = auto()
    """It runs its region once, and gives what that passes on."""

    # Effects. One of the first four says that the op has no effect but those that it declares.
    PURE = auto()
    """It has no effect, and reads no memory."""
    READS = auto()
    """It reads the buffers among its operands."""
    WRITES = auto()
    """It writes to a buffer among its operands, or gives the tensor with that write done."""
    FREES = auto()
    """It ends the life of a buffer."""
    ALLOCATES = auto()
    """It gives a new buffer on the heap. Each thread gets its own, unless that is in workgroup memory."""
    ATOMIC = auto()
    """It reads and writes in one step, so each thread sees another old value."""

    # Threads. These speak of the op itself, and not of what its regions or its callee do.
    UNIFORM = auto()
    """Given the same operands and memory, it does the same in all threads of a launch."""
    WAVE_UNIFORM = auto()
    """Given the same operands and memory, it does the same in all threads of one wave."""
    THREAD_ID = auto()
    """It gives the number of the thread."""
    CROSS_THREAD = auto()
    """The threads of a wave run it together, and each gets its own part of the outcome."""
    COLLECTIVE = auto()
    """Threads run it together, and those of one group get one result, whatever value each brings."""

    # Values.
    CONSTANT = auto()
    """It gives the number or the elements in its attribute `value`."""
    ELEMENTWISE = auto()
    """Each lane of each result depends only on the same lane of the operands. A scalar operand goes to all lanes."""
    MOVES_LANES = auto()
    """Each lane of each result is a copy of a lane of an operand, or poison. Which one depends on no lane's value."""
    MASKS_LANES = auto()
    """Its mask, or that of a `vector.mask` around it, has a bit for each lane of the result."""
    DIVIDES = auto()
    """It divides integers, which is undefined where the operand `rhs` is zero."""
    SHIFTS = auto()
    """It shifts by the operand `rhs`, which gives poison from the width on."""
    SHAPE_QUERY = auto()
    """It gives a size or the rank of its operand, whatever the elements are."""

    # Which elements an access reaches, from its operands `indices`.
    ELEMENT_ACCESS = auto()
    """It reaches the one element at the indices."""
    BOX_ACCESS = auto()
    """It reaches a box of the shape of its `vector` that starts at the indices, without a mask."""
    VECTOR_ACCESS = auto()
    """It moves the lanes of its `vector` from or to its `base`, where the indices are plain values and no map's."""

    # Usual combinations.
    DETERMINED = PURE | UNIFORM
    """Its results follow from its operands alone."""
    LOAD = READS | UNIFORM
    STORE = WRITES | UNIFORM


DECLARED_EFFECTS = Trait.PURE | Trait.READS | Trait.WRITES | Trait.FREES

_IMPLIED = {
    Trait.PARALLEL: Trait.COUNTED,
    Trait.COUNTED: Trait.LOOP,
    Trait.ATOMIC: Trait.READS | Trait.WRITES,
    Trait.DIVIDES | Trait.SHIFTS: Trait.ELEMENTWISE,
    Trait.CONSTANT | Trait.ELEMENTWISE | Trait.MOVES_LANES | Trait.SHAPE_QUERY: Trait.DETERMINED,
    Trait.LOOP | Trait.BRANCH | Trait.SCOPE: Trait.UNIFORM,
    Trait.UNIFORM | Trait.HOST: Trait.WAVE_UNIFORM,
}
"""What follows from any one of the traits of a key. An entry comes before those that it leads to."""


@cache
def with_implied(traits: Trait) -> Trait:
    for causes, implied in _IMPLIED.items():
        if traits & causes:
            traits |= implied
    return traits
