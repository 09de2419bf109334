"""The lowering of any op that only moves lanes."""

from typing import Any

import numpy as np

from mlirvec.analysis.provenance import trace_lanes
from mlirvec.ir.types import VectorType
from mlirvec.lowering.core.lanes import Picker
from mlirvec.lowering.core.representation import CannotLower
from mlirvec.lowering.core.site import CodeSite


def move_lanes(site: CodeSite, *_: Any) -> Any:
    """The interpreter says where each lane goes."""
    traced = trace_lanes(site.interpreted)
    if traced is None:
        raise CannotLower(f"{site.op.name} can be lowered only with constant shapes")
    sources, results = traced
    picker = Picker(site.code, *(site.scope.values[use.value] for use in sources))
    values = [
        picker.pick(np.where(lanes.poison_mask(), -1, lanes.data), as_scalar=not isinstance(type_, VectorType))
        for lanes, type_ in zip(results, site.result_types, strict=True)
    ]
    return values if site.op.kind in ("vector.to_elements", "vector.deinterleave") else values[0]
