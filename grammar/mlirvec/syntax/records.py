"""Classes that only hold fields, as with `dataclasses` and `slots=True`.

A command defines some sixty before it reads a line. `dataclasses` takes a millisecond for each, and `attrs` and
`msgspec` take as long to import. Here a class costs a twentieth of that, and its `__init__` is compiled on first use.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

__all__ = ["field", "mutable_record", "record", "replace"]

C = TypeVar("C", bound=type)
_REQUIRED = object()


class _Field:
    def __init__(
        self,
        *,
        default: Any = _REQUIRED,
        default_factory: Callable[[], Any] | None = None,
        init: bool = True,
        compare: bool = True,
        kw_only: bool = False,
    ) -> None:
        self.default, self.factory = default, default_factory
        self.init, self.compare, self.kw_only = init, compare, kw_only


def _replace(original: Any, /, **changes: Any) -> Any:
    kept = {name: getattr(original, name) for name, each in original._record_fields.items() if each.init}
    return type(original)(**kept | changes)


if TYPE_CHECKING:
    # mypy knows what these two mean.
    from dataclasses import field, replace
else:
    field, replace = _Field, _replace


def _compiled_init(cls: Any) -> Any:
    positional: list[str] = []
    keywords: list[str] = []
    body = []
    for name, each in cls._record_fields.items():
        if each.init:
            is_required = each.default is _REQUIRED and not each.factory
            (keywords if each.kw_only else positional).append(name if is_required else f"{name}=_{name}.default")
        if each.factory:
            made = f"_{name}.factory()"
            body.append(f"self.{name} = " + (f"{made} if {name} is _REQUIRED else {name}" if each.init else made))
        elif each.init:
            body.append(f"self.{name} = {name}")
    body.append("self.__post_init__()" if hasattr(cls, "__post_init__") else "pass")
    parameters = ", ".join(["self", *positional, *(["*", *keywords] if keywords else [])])
    scope = {"_REQUIRED": _REQUIRED} | {f"_{name}": each for name, each in cls._record_fields.items()}
    exec(f"def __init__({parameters}): {'; '.join(body)}", scope)
    return scope["__init__"]


def _shown(self: Any) -> str:
    named = (f"{name}={getattr(self, name)!r}" for name, each in self._record_fields.items() if each.init)
    return f"{type(self).__name__}({', '.join(named)})"


def _with_slots(draft: Any, is_value: bool) -> Any:
    members = {name: member for name, member in vars(draft).items() if name not in ("__dict__", "__weakref__")}
    inherited: dict[str, _Field] = getattr(draft, "_record_fields", {})
    fields = dict(inherited)
    for name in draft.__annotations__:
        given = members.pop(name, _REQUIRED)
        fields[name] = given if isinstance(given, _Field) else _Field(default=given)

    def first_init(self: Any, /, *values: Any, **named: Any) -> None:
        cls.__init__ = _compiled_init(cls)
        cls.__init__(self, *values, **named)

    methods: dict[str, Any] = {"__init__": first_init, "__repr__": _shown}
    if is_value:
        key = attrgetter(*(name for name, each in fields.items() if each.compare))
        methods["__hash__"] = lambda self: hash(key(self))
        methods["__eq__"] = lambda self, other: self is other or (type(other) is cls and key(self) == key(other))
    layout = {
        "__slots__": tuple(name for name in fields if name not in inherited),
        "__match_args__": tuple(name for name, each in fields.items() if each.init and not each.kw_only),
        "_record_fields": fields,
    }
    cls: Any = type(draft.__name__, draft.__bases__, methods | members | layout)
    return cls


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(draft: C) -> C:
    """Equal to one of its class with equal fields. Only mypy forbids a change, which makes it quicker to build."""
    made: C = _with_slots(draft, is_value=True)
    return made


@dataclass_transform(field_specifiers=(field,))
def mutable_record(draft: C) -> C:
    """Equal only to itself."""
    made: C = _with_slots(draft, is_value=False)
    return made
