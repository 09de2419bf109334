"""The values of constant attributes."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from mlirvec.ir.attributes import ElementsAttribute, Literal, NumberAttribute
from mlirvec.numerics.faults import CannotRun
from mlirvec.numerics.floats import FloatFormat
from mlirvec.numerics.formats import Format, format_of, from_pattern
from mlirvec.numerics.integers import integer_format
from mlirvec.numerics.lanes import Array, Lanes, Shape

# A resource starts with its alignment.
_RESOURCE_HEADER = 4


@np.errstate(over="ignore")
def _from_literals(values: Sequence[Literal], stored: Format) -> Array:
    if not isinstance(stored, FloatFormat):
        return stored.wrap(np.array(values, object))
    data = stored.round(np.array([value if isinstance(value, float) else 0.0 for value in values]))
    is_pattern = [isinstance(value, int) for value in values]
    if any(is_pattern):
        data[is_pattern] = stored.from_integers(stored.bits.wrap(np.array(values, object)[is_pattern]))
    return data


def _from_bytes(raw: bytes, stored: Format, size: int) -> Array:
    bits, each = integer_format(stored.width), -(-stored.width // 8)
    octets = np.frombuffer(raw, np.uint8)
    if stored.width == 1 and len(raw) != size:
        return bits.wrap(np.resize(np.unpackbits(octets, bitorder="little"), size))
    if len(raw) % each:
        raise CannotRun(f"{len(raw)} bytes are no whole number of elements")
    if each in (1, 2, 4, 8):
        return from_pattern(bits.wrap(octets.view(f"<u{each}")), stored)
    unpacked = np.unpackbits(octets.reshape(-1, each), axis=-1, bitorder="little")
    return from_pattern(bits.from_bits(unpacked[:, : stored.width]), stored)


def _resource(name: str, resources: Mapping[str, bytes]) -> bytes:
    try:
        return bytes.fromhex(resources[name][3:-1].decode())[_RESOURCE_HEADER:]
    except (KeyError, ValueError):
        raise CannotRun(f"this file does not hold the data of the resource '{name}'") from None


@lru_cache(maxsize=1024)
def _integer(number: int, stored: Format) -> Lanes:
    """The `llvm` dialect has a constant op for each use of a number."""
    return Lanes(_from_literals([number], stored)[0])


def literal_value(
    attribute: NumberAttribute | ElementsAttribute, shape: Shape, resources: Mapping[str, bytes]
) -> Lanes:
    stored = format_of(attribute.type)
    if isinstance(attribute, NumberAttribute):
        if isinstance(attribute.value, int) and stored.width <= 64:
            return _integer(attribute.value, stored)
        data = _from_literals([attribute.value], stored).reshape(())
        return Lanes(data if data.dtype == object else data[()])
    size = math.prod(shape)
    values = attribute.values if attribute.resource is None else _resource(attribute.resource, resources)
    data = _from_bytes(values, stored, size) if isinstance(values, bytes) else _from_literals(values, stored)
    if attribute.coordinates is not None:
        places = np.array(attribute.coordinates, np.int64).reshape(-1, max(len(shape), 1))
        if len(data) not in (1, len(places)):
            raise CannotRun(f"there are {len(data)} values for {len(places)} places")
        dense = np.zeros(shape or (1,), stored.dtype)
        dense[tuple(places.T)] = data
        return Lanes(dense.reshape(shape))
    if len(data) == size:
        return Lanes(data.reshape(shape))
    if len(data) != 1 and not (len(data) and np.all(data == data[0])):
        raise CannotRun(f"there are {len(data)} values for the {size} elements of {attribute.type}")
    return Lanes(np.broadcast_to(data[:1].reshape(()), shape))
