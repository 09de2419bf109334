"""`vector-eval --json` and `--save`."""

import json
import math
from typing import Any

import numpy as np

from mlirvec.cli.files import cause_of
from mlirvec.cli.status import Refusal
from mlirvec.interpreter.core.memory import is_freed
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


def save(path: str, values: Named) -> None:
    import zipfile  # Seldom needed.

    arrays: dict[str, Any] = {}
    for name, value, type_ in (entry for entry in values if not is_freed(entry[1])):
        array, key = _exported(value, type_), name.removeprefix("%")
        arrays[key] = np.ma.getdata(array).astype(str) if array.dtype == object else np.ma.getdata(array)
        if np.ma.is_masked(array):
            arrays[f"{key}_poison"] = np.ma.getmaskarray(array)
    try:
        # `np.savez` takes the names as keywords, of which it reserves some.
        with zipfile.ZipFile(path, "w") as archive:
            for key, array in arrays.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    except OSError as error:
        raise Refusal(path, f"cannot write it: {cause_of(error)}") from None


def as_json_text(output: str, results: Named, buffers: Named, errors: list[dict[str, Any]]) -> str:
    return json.dumps(
        {"output": output, "results": _json_values(results), "arguments": _json_values(buffers), "errors": errors}
    )
