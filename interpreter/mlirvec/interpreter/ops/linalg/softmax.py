"""The evaluator of `linalg.softmax`. It takes the steps into which MLIR decomposes the op, and rounds after each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import contents
from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.linalg.packing import into
from mlirvec.ir.types import FloatType, TensorType
from mlirvec.numerics.faults import CannotRun, UndefinedBehaviour
from mlirvec.numerics.floats import widened
from mlirvec.numerics.formats import floats_of
from mlirvec.numerics.lanes import Lanes, move
from mlirvec.numerics.reductions import reduce
from mlirvec.numerics.scalar_functions import combiner, lanewise


@evaluates("linalg.softmax")
def _softmax(site: Site, source: Any, output: Any) -> Sequence[Lanes]:
    op, axis = site.op, site["dimension"]
    element, results = op.shaped("input").element, [t for t in op.types["output"] if isinstance(t, TensorType)]
    if not isinstance(element, FloatType) or element != op.shaped("output").element or results != op.types["results"]:
        raise CannotRun("linalg.softmax can be evaluated only on floats of one type, with its tensor output as result")
    if source.shape != output.shape:
        raise UndefinedBehaviour(f"this puts the shape {list(source.shape)} into the shape {list(output.shape)}")
    site.machine.heap.check_size(source.shape)
    stored, value = floats_of(element), contents(source)
    if not value.data.size:
        return into(output, value)

    def total(kind: str, terms: Lanes) -> Lanes:
        reduced = reduce(kind, stored, terms, [axis], None)
        return move(lambda data: np.broadcast_to(np.expand_dims(data, axis), terms.shape), reduced)

    shifted = combiner("subf", stored)(value, total("maxnumf", value))
    powers = lanewise(lambda data: stored.round(np.exp(widened(data))))(shifted)
    return into(output, combiner("divf", stored)(powers, total("addf", powers)))
