"""`vector-eval --json` and `--save`."""

import argparse
import json
import math
import os
from functools import partial
from typing import IO, Any

import numpy as np

from mlirvec.cli.status import Refusal
from mlirvec.interpreter.core.memory import is_freed
from mlirvec.interpreter.io.arguments import file_of
from mlirvec.interpreter.io.arrays import to_array
from mlirvec.ir.types import Type

Named = list[tuple[str, Any, Type]]
"""Values, each with its name and type."""


def _plain(item: Any) -> Any:
    """Turns infinity and NaN into text, since JSON has no words for them."""
    if isinstance(item, list):
        return [_plain(each) for each in item]
    return str(item) if isinstance(item, float) and not math.isfinite(item) else item


def _exported(value: Any, type_: Type) -> Any:
    """Gives the value as an array of a dtype that NumPy has without ml_dtypes."""
    array = np.asanyarray(to_array(value, type_))
    return array if array.dtype.type.__module__ == "numpy" else array.astype(np.float32)


def _json_values(values: Named) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "type": str(type_),
            "value": None if is_freed(value) else _plain(_exported(value, type_).tolist()),
        }
        for name, value, type_ in values
    ]


def _is_same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.stat(0 if other == "-" else other))
    except (OSError, ValueError):
        return False


def check_save(options: argparse.Namespace) -> None:
    """Refuses, before the run, a path that cannot be written or whose content would be missed."""
    import zipfile  # Seldom needed, like the next.

    from mlirvec.cli.saving import check_writable

    path = options.save
    if os.path.isfile(path):
        inputs = [options.file, *options.link, *filter(None, map(file_of, options.arg))]
        if name := next((name for name in inputs if _is_same_file(path, name)), None):
            which = "the standard input" if name == "-" else "an input" if name == path else f"the input {name}"
            raise Refusal(path, f"--save would overwrite this, which is {which}; choose another name")
        if os.path.getsize(path) and not os.path.realpath(path).endswith(".npz") and not zipfile.is_zipfile(path):
            raise Refusal(path, "--save would overwrite this, which is no .npz archive; choose another name")
    check_writable(path)


def _write_archive(values: Named, file: IO[bytes]) -> None:
    import zipfile

    def add(key: str, array: Any) -> None:
        with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
            np.save(member, array)

    names = {name.removeprefix("%") + "_poison" for name, _, _ in values} | {name for name, _, _ in values}
    # `np.savez` takes the names as keywords, of which it reserves some.
    with zipfile.ZipFile(file, "w") as archive:
        for name, value, type_ in (entry for entry in values if not is_freed(entry[1])):
            array, key = _exported(value, type_), name if name[1:] in names else name.removeprefix("%")
            add(key, np.ma.getdata(array).astype(str) if array.dtype == object else np.ma.getdata(array))
            if np.ma.is_masked(array):
                add(f"{key}_poison", np.ma.getmaskarray(array))


def save(path: str, values: Named) -> None:
    """An argument keeps its `%` only if its name would be that of another array."""
    from mlirvec.cli.saving import write_file

    write_file(path, partial(_write_archive, values))


def as_json_text(output: str, results: Named, buffers: Named, errors: list[dict[str, Any]]) -> str:
    return json.dumps(
        {"output": output, "results": _json_values(results), "arguments": _json_values(buffers), "errors": errors}
    )
