"""What a user passes to a function: its parameters, or the bindings and then the push constants of a dispatch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from mlirvec.dialects.shared.compilers import dispatch_of
from mlirvec.interpreter.core.site import Site
from mlirvec.ir.operations import Operation, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.types import Type

T = TypeVar("T")


class WrongArgument(ValueError):
    """The message says why the argument at this place does not suit its parameter."""

    def __init__(self, place: int, parameter: Value, reason: ValueError) -> None:
        super().__init__(str(reason))
        self.place, self.parameter = place, parameter


def parameters_of(chunk: Chunk, function: Operation, constants: Sequence[Any] = ()) -> list[Value]:
    """The push constants, once they are known, fix the dynamic sizes of the bindings."""
    if function.broken:
        return []
    if (dispatch := dispatch_of(chunk, function)) is None or not dispatch.has_interface:
        return function.regions[0].blocks[0].arguments[: len(function["function_type"].inputs)]
    from mlirvec.interpreter.dispatch.bindings import interface_of

    return interface_of(chunk, dispatch, constants)


def read_all(site: Site, given: Sequence[T], read: Callable[[Site, T, Type], Any]) -> list[Any]:
    """Reads one argument for each parameter, and the push constants before the bindings."""

    def values(places: range, constants: Sequence[Any] = ()) -> Iterator[Any]:
        parameters = parameters_of(site.machine.chunk, site.op, constants) if places else []
        for place in places:
            try:
                yield read(site, given[place], parameters[place].type)
            except ValueError as error:
                raise WrongArgument(place, parameters[place], error) from None

    dispatch = dispatch_of(site.machine.chunk, site.op) if given else None
    bindings = len(dispatch.bindings) if dispatch else 0
    others = list(values(range(bindings, len(given))))
    return [*values(range(bindings), others), *others]


def hand_over(site: Site, arguments: Sequence[Any]) -> list[Any]:
    """Puts the arguments where the ops of a dispatch find them, and gives those that its function takes."""
    if (dispatch := dispatch_of(site.machine.chunk, site.op)) is None or not dispatch.has_interface:
        return list(arguments)
    bindings = len(dispatch.bindings)
    site.machine.bindings, site.machine.push_constants = arguments[:bindings], arguments[bindings:]
    return dispatch.call_arguments(arguments)
