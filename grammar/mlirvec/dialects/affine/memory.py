"""The `affine` ops that reach memory."""

from collections.abc import Sequence
from dataclasses import replace

from mlirvec.base.wording import count
from mlirvec.dialects.affine.scopes import check_inputs, check_operands
from mlirvec.dialects.memref.memory import PREFETCH_HINTS, verify_dma_strides
from mlirvec.dialects.shared.checks import (
    all_of,
    check_same_element,
)
from mlirvec.ir.diagnostics import Doubt, Violation
from mlirvec.ir.operations import Operation
from mlirvec.ir.schema import decoders
from mlirvec.ir.schema.rows import Check, Property, Row
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import Type

_DMA_MAPS = {"source": "src_map", "destination": "dst_map", "tag": "tag_map"}


def _check_subscripts(op: Operation, base: str = "base", name: str = "map", group: str = "indices") -> None:
    memref, given = op.memref(base), len(op[name].results)
    if given != memref.rank:
        message = f"{memref} takes {count(memref.rank, 'index')}, not {given}"
        raise Doubt(message, name) if "dma" in op.kind else Violation("index-count", message, name)
    check_inputs(op, name, group)


def _valid_subscripts(op: Operation) -> None:
    for group, uses in op.operands.items():
        if group.endswith("indices"):
            check_operands(op, uses, len(uses))


def _verify_dma(op: Operation) -> None:
    for group, name in _DMA_MAPS.items():
        if group in op.operands:
            _check_subscripts(op, group, name, f"{group}_indices")


def _split_dma(op: Operation, types: Sequence[Type]) -> list[int]:
    sizes = [size for name in _DMA_MAPS.values() for size in (1, op[name].inputs)]
    return [*sizes, 1, len(types) - sum(sizes) - 1]


def _access(name: str, doc: str, signature: str, written: str, *checks: Check, traits: Trait) -> Row:
    return Row(
        f"affine.{name}", doc, signature, written, [Property("map", decoders.affine_map, field="indices")],
        verify=all_of(_check_subscripts, *checks), verify_in_context=_valid_subscripts, traits=traits,
    )  # fmt: skip


def _dma_maps(*groups: str) -> list[Property]:
    return [Property(_DMA_MAPS[group], decoders.affine_map, field=f"{group}_indices") for group in groups]


_PREFETCH = _access(
    "prefetch",
    "Hints that an element is needed soon.",
    "base: memref, indices*: index ->",
    "base",
    traits=Trait.UNIFORM,
)


ROWS = [
    _access(
        "load", "Reads one element.", "base: memref, indices*: index -> result: element(base)", "base",
        traits=Trait.LOAD | Trait.ELEMENT_ACCESS,
    ),
    _access(
        "store", "Writes one element.", "value: element(base), base: memref, indices*: index ->", "base",
        traits=Trait.STORE | Trait.ELEMENT_ACCESS,
    ),
    _access(
        "vector_load", "Reads a box of neighbouring elements.", "base: memref, indices*: index -> vector: nd_vector",
        "base vector", lambda op: check_same_element(op, "base", "vector"), traits=Trait.LOAD | Trait.BOX_ACCESS,
    ),
    _access(
        "vector_store", "Writes a box of neighbouring elements.", "vector@value: nd_vector, base: memref,"
        " indices*: index ->",
        "base vector", lambda op: check_same_element(op, "base", "vector"), traits=Trait.STORE | Trait.BOX_ACCESS,
    ),
    replace(_PREFETCH, properties=[*_PREFETCH.properties, *PREFETCH_HINTS]),
    Row(
        "affine.dma_start", "Starts a copy that runs in the background.",
        "source: memref, source_indices*: index, destination: memref, destination_indices*: index, tag: memref,"
        " tag_indices*: index, count: index, strides*: index ->", "source destination tag", _dma_maps(*_DMA_MAPS),
        split=_split_dma, verify=all_of(_verify_dma, verify_dma_strides), verify_in_context=_valid_subscripts,
        traits=Trait.UNIFORM,
    ),
    Row(
        "affine.dma_wait", "Waits for a background copy.", "tag: memref, tag_indices*: index, count: index ->", "tag",
        _dma_maps("tag"), verify=_verify_dma, verify_in_context=_valid_subscripts, traits=Trait.UNIFORM,
    ),
]  # fmt: skip
