"""What a function and its parameters promise to LLVM, as MLIR's or a compiler's own pipeline would pass it on."""

import re
from collections.abc import Iterator, Sequence

from mlirvec.ir.attributes import ArrayAttribute, DictionaryAttribute, NumberAttribute
from mlirvec.ir.operations import Operation
from mlirvec.ir.types import Attribute, Type
from mlirvec.lowering.core.output import Output

_POINTER_FLAGS = ("noalias", "nonnull", "noundef")
_ACCESS_FLAGS = ("readnone", "readonly", "writeonly")
_MOST_BYTES = 1 << 32
_WAVES = re.compile(r'waves[-_]per[-_]eu"?\s*[=,]\s*"?(\d{1,2}(?:,\d{1,2})?)\b')


def _of_pointer(entries: dict[str, Attribute]) -> Iterator[str]:
    yield from (name for name in _POINTER_FLAGS if f"llvm.{name}" in entries)
    # LLVM takes only one of these.
    yield from [name for name in _ACCESS_FLAGS if f"llvm.{name}" in entries][:1]
    for name in ("align", "dereferenceable"):
        given = entries.get(f"llvm.{name}")
        bytes_ = given.value if isinstance(given, NumberAttribute) else 0
        if isinstance(bytes_, int) and 0 < bytes_ <= _MOST_BYTES and (name != "align" or bytes_.bit_count() == 1):
            yield f"{name}({bytes_})"


def _written(function: Operation) -> list[str]:
    written = function.attributes.get("arg_attrs")
    dictionaries = written.value.items if written and isinstance(written.value, ArrayAttribute) else ()
    return [
        " ".join(_of_pointer(dict(each.entries))) if isinstance(each, DictionaryAttribute) else ""
        for each in dictionaries
    ]


def parameter_promises(output: Output, function: Operation, inputs: Sequence[Type]) -> Iterator[str]:
    """Yields LLVM's attributes for each slot of the inputs. The host takes none, lest a wrong one crash it."""
    dispatch, promises = output.dispatch(function), _written(function) if output.options.target else []
    if dispatch and list(inputs) != list(function["function_type"].inputs):
        promises = [each.promises for each in dispatch.bindings]
    for place, type_ in enumerate(inputs):
        for number, slot in enumerate(output.types.slots([type_])):
            yield promises[place] if not number and place < len(promises) and slot.type.startswith("ptr") else ""


def waves_per_unit(function: Operation) -> str | None:
    """The least waves that the function asks for on each SIMD, and perhaps after a comma the most."""
    stated = (f"{name} = {written.value}" for name, written in function.attributes.items())
    return next((found[1] for text in stated if (found := _WAVES.search(text))), None)
