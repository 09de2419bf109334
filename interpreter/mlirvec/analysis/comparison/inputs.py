"""One input for both versions, and its text as `--arg` takes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlirvec.interpreter.core.memory import contents
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.arguments import load_argument
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.interpreter.io.printing import exact_texts, nested
from mlirvec.ir.attributes import StridedLayout
from mlirvec.ir.operations import Value
from mlirvec.ir.types import MemRefType, ShapedType, Size, Type, VectorType, element_of, product
from mlirvec.numerics.formats import scalar_of
from mlirvec.numerics.lanes import Lanes, Shape, reshaped

_LONGEST_LITERAL = 256
_PLACEMENT = re.compile(
    r"(.*?)(?: +strides=((?:\d{1,9},?)*) +offset=(\d{1,9}))?(?: +alias=(\d{1,4})\+(\d{1,9}))? *", re.S
)


@dataclass(frozen=True, slots=True)
class Parameter:
    """Of the two versions together, each of which may take it in a form of its own."""

    name: str
    type: Type
    value: Value
    """What stands for it in the version that gave the name and the type."""
    layout: StridedLayout | None = None
    """If a version takes it as a memref with strides. Those that are `?` may be chosen."""
    may_alias: bool = False

    @property
    def sizes(self) -> tuple[Size, ...] | None:
        """Of a tensor or memref, without those of a vector element. None if it is unranked."""
        if not isinstance(self.type, ShapedType) or isinstance(self.type, VectorType):
            return ()
        return self.type.shape if self.type.ranked else None

    def lane_shape(self, vscale: int) -> Shape:
        """The dimensions of the vector that it is, or that each of its elements is."""
        vector = self.type if isinstance(self.type, VectorType) else element_of(self.type)
        dimensions = vector.dimensions if isinstance(vector, VectorType) else ()
        return tuple(size * vscale if is_scalable else size for size, is_scalable in dimensions)


@dataclass(frozen=True, slots=True, eq=False)
class Argument:
    value: Lanes
    layout: StridedLayout | None = None
    """The strides and the offset, as far as a version's type leaves them open."""
    alias: tuple[int, int] | None = None
    """An earlier argument whose buffer it shares, and how many elements further on it starts."""
    text: str | None = None
    """The `--arg` that gives the value, if it came from one."""


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    arguments: tuple[Argument, ...]
    vscale: int
    seed: int
    """Decides what the unknown ops compute."""

    def with_argument(self, place: int, argument: Argument) -> "Input":
        return replace(self, arguments=(*self.arguments[:place], argument, *self.arguments[place + 1 :]))

    @property
    def lanes(self) -> int:
        return sum(np.size(each.value.data) for each in self.arguments)


def laid_out(layout: StridedLayout, shape: Shape, gaps: Sequence[int] = (), offset: int = 0) -> StridedLayout:
    """With a number for each `?`, so that no two elements meet. Each open stride gets the next of the gaps."""
    pairs = list(zip(layout.strides, shape, strict=True))
    extent = 1 + sum(abs(stride) * max(size - 1, 0) for stride, size in pairs if stride is not None)
    strides, spare = [], iter(gaps)
    for stride, size in reversed(pairs):
        if stride is None:
            stride = extent + next(spare, 0)
            extent = stride * max(size, 1)
        strides.append(stride)
    backwards = sum(-stride * max(size - 1, 0) for stride, size in pairs if stride and stride < 0)
    return StridedLayout(tuple(reversed(strides)), offset + backwards if layout.offset is None else layout.offset)


def read_argument(site: Site, text: str, parameters: Sequence[Parameter], place: int) -> Argument:
    """Raises ValueError with the reason."""
    match, parameter = _PLACEMENT.fullmatch(text), parameters[place]
    assert match
    type_, layout, alias = parameter.type, None, None
    value = contents(load_argument(site, match[1], type_))
    if isinstance(type_, BindingType) and type_.is_static and value.data.size == product(type_.shape):
        value = reshaped(value, [size or 0 for size in type_.shape])
    if match[3]:
        layout = StridedLayout(tuple(int(each) for each in match[2].split(",") if each), int(match[3]))
        if not parameter.layout or len(parameter.layout.strides) != len(layout.strides):
            raise ValueError(f"{type_} has no layout with {len(layout.strides)} strides to choose")
    if match[4]:
        alias = int(match[4]), int(match[5])
        other = parameters[alias[0]] if alias[0] < place else None
        if not other or not (other.may_alias and parameter.may_alias) or not share_elements(other, parameter):
            raise ValueError(f"argument {alias[0]} is no earlier memref that it can share a buffer with")
    return Argument(value, layout, alias, match[1])


def share_elements(first: Parameter, second: Parameter) -> bool:
    a, b = first.type, second.type
    return isinstance(a, MemRefType) and isinstance(b, MemRefType) and (a.element, a.space) == (b.element, b.space)


def shaped_text(word: str, shape: Shape) -> str:
    """Such as `iota:2x3`."""
    return f"{word}:{'x'.join(map(str, shape))}" if shape else word


def text_of(argument: Argument, parameter: Parameter) -> str | None:
    """What `read_argument` reads as this argument, or None if that would be too long."""
    value, text = argument.value, argument.text
    if text is None and not np.size(value.data):
        text = shaped_text("iota", value.shape)
    if text is None:
        texts = exact_texts(value, parameter.type)
        if len(texts) <= _LONGEST_LITERAL // 16 or (len(set(texts)) > 1 and len(texts) <= _LONGEST_LITERAL):
            text = nested(texts, value.shape, "[", "]")
        elif len(set(texts)) > 1:
            return None
        elif parameter.sizes is not None and None not in parameter.sizes:
            text = texts[0]
        elif len(texts) <= _LONGEST_LITERAL:
            text = nested(texts, value.shape, "[", "]")
        elif np.isfinite(float(texts[0])) and "e" not in texts[0]:
            text = f"dense<{texts[0]}> : tensor<{'x'.join(map(str, value.shape))}x{scalar_of(parameter.type)}>"
        else:
            return None
    if layout := argument.layout:
        text += f" strides={','.join(map(str, layout.strides))} offset={layout.offset}"
    return text + (" alias={}+{}".format(*argument.alias) if argument.alias else "")
