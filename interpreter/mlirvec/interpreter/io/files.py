"""Reads an argument from a file: an array of NumPy, one of an archive, or raw bytes."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from mlirvec.base.wording import count, joined
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.types import Size, Type
from mlirvec.numerics.floats import float_format
from mlirvec.numerics.formats import format_of, scalar_of
from mlirvec.numerics.lanes import Array

_MEMBER = re.compile(r"(.*\.npz):%?([^/\\]+)", re.S | re.I)
_LONGEST_HEADER = 10_000
_READ_AT_ONCE = 1 << 20
_MOST_LISTED = 8


def split_name(name: str) -> tuple[str, str | None]:
    """From `FILE` or `FILE.npz:NAME` to the path and the array's name. No shell expands a `~` after an `@`."""
    found = None if os.path.exists(name) else _MEMBER.fullmatch(name)
    return os.path.expanduser(found[1] if found else name), found[2] if found else None


def is_raw(name: str) -> bool:
    return name.lower().endswith((".bin", ".raw"))


@contextmanager
def _opened(path: str) -> Iterator[io.BufferedReader]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise ValueError(f"cannot read {path}: {(error.strerror or str(error)).lower()}") from None


def _read_bytes(file: IO[bytes], most: int) -> bytearray:
    data = bytearray()
    while part := file.read(min(most - len(data), _READ_AT_ONCE)):
        data += part
    return data


def _npy(site: Site, file: IO[bytes], path: str) -> Array:
    """`np.load` would allocate whatever the header says, and cannot read the `<f1` that stands for f8E5M2."""
    try:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        length = file.read(2 if is_first_version else 4)
        header = length + file.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER))
        read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read(io.BytesIO(header.replace(b"'<f1'", b"'|V1'")))
    except OSError:
        raise
    except Exception:  # NumPy hands the header to Python's own parser, which has many kinds of error.
        raise ValueError(f"{path} is no .npy file; one of raw bytes must be named .bin") from None
    if dtype.hasobject or dtype.names or dtype.shape or not dtype.itemsize or min(shape, default=0) < 0:
        raise ValueError(f"{path} is no .npy file of numbers")
    site.machine.heap.check_size(shape, max(dtype.itemsize, 8))
    data = _read_bytes(file, size := math.prod(shape) * dtype.itemsize)
    if len(data) < size:
        raise ValueError(f"{path} is cut off after {len(data):,} of {size:,} bytes")
    dtype = float_format("f8E5M2").dtype if b"'<f1'" in header else dtype
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


def _member(site: Site, file: IO[bytes], path: str, name: str | None) -> Array:
    import zipfile  # Seldom needed.
    import zlib

    def read(key: str) -> Array:
        with archive.open(f"{key}.npy") as member:
            return _npy(site, member, path)

    try:
        with zipfile.ZipFile(file) as archive:
            keys = [each.removesuffix(".npy") for each in archive.namelist() if each.endswith(".npy")]
            names = [key for key in keys if not key.endswith("_poison") or key.removesuffix("_poison") not in keys]
            if (name := name or (names[0] if len(names) == 1 else "")) not in keys:
                listed = joined(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
                advice = f"{listed}; name one, as in @{path}:{names[0]}" if names else "no array"
                raise ValueError(f"{path} holds {advice}")
            array, poison = read(name), read(f"{name}_poison") if f"{name}_poison" in keys else None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{path} is no sound .npz archive: {error}") from None
    if poison is not None and poison.shape == array.shape and poison.dtype == bool:
        return np.ma.masked_array(array, poison)
    return array


def read_array(site: Site, name: str) -> Array:
    """Raises ValueError with the reason."""
    path, member = split_name(name)
    with _opened(path) as file:
        return _member(site, file, path, member) if file.peek(2).startswith(b"PK") else _npy(site, file, path)


def read_raw(site: Site, name: str, shape: tuple[Size, ...], type_: Type) -> Array:
    """Little-endian elements in row-major order. The file's length gives the one size that may be open."""
    path, stored, scalar = split_name(name)[0], format_of(type_), scalar_of(type_)
    if stored.width not in (1, 8, 16, 32, 64):
        raise ValueError(f"raw bytes do not say how {scalar} is packed; use a .npy file")
    dtype: np.dtype[Any] = np.dtype(bool) if stored.width == 1 else stored.dtype
    row = math.prod(size for size in shape if size is not None) * dtype.itemsize
    with _opened(path) as file:
        if file.peek(6).startswith(np.lib.format.MAGIC_PREFIX):
            raise ValueError(f"{path} is a .npy file, and not raw bytes; name it so")
        length = os.fstat(file.fileno()).st_size if os.path.isfile(path) else row
        if (length % row if None in shape and row else length != row) or (None in shape and not os.path.isfile(path)):
            needed = "a multiple of " * (None in shape) + f"{row:,}"
            raise ValueError(f"{path} has {count(length, 'byte')}, but its {scalar} elements need {needed}")
        sizes = site.machine.heap.check_size([length // max(row, 1) if size is None else size for size in shape])
        if len(data := _read_bytes(file, length + 1)) != length:
            raise ValueError(f"{path} does not have the {length:,} bytes that its {scalar} elements need")
    return np.frombuffer(data, dtype).reshape(sizes)
