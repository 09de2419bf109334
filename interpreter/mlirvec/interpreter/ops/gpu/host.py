"""Evaluators of the host's `gpu` ops. The host and the GPU have one memory here."""

from typing import Any

import numpy as np

from mlirvec.interpreter.core.memory import MemRef
from mlirvec.interpreter.core.registry import BUILDERS, evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.ops.gpu.launch import token_of
from mlirvec.numerics.lanes import Lanes, move


@evaluates("gpu.wait")
def _wait(site: Site, dependencies: list[Any]) -> list[Any]:
    return token_of(site)


@evaluates("gpu.alloc")
def _alloc(site: Site, dependencies: list[Any], sizes: list[Lanes], symbols: list[Lanes]) -> list[Any]:
    return [BUILDERS["memref.alloc"](site)(sizes, symbols), *token_of(site)]


@evaluates("gpu.dealloc")
def _dealloc(site: Site, dependencies: list[Any], source: MemRef) -> list[Any]:
    BUILDERS["memref.dealloc"](site)(source)
    return token_of(site)


@evaluates("gpu.memcpy")
def _memcpy(site: Site, dependencies: list[Any], destination: MemRef, source: MemRef) -> list[Any]:
    BUILDERS["memref.copy"](site)(source, destination)
    return token_of(site)


@evaluates("gpu.memset")
def _memset(site: Site, dependencies: list[Any], destination: MemRef, value: Lanes) -> list[Any]:
    shape = site.machine.heap.check_size(destination.shape + destination.element_shape)
    destination.write_all(move(lambda data: np.broadcast_to(data, shape), value))
    return token_of(site)


@evaluates("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")
def _no_effect(site: Site, operand: object) -> None:
    """There is one device, and it reaches all memory."""
