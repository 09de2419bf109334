"""Classes that only hold fields, as with `dataclasses`.

A command defines some sixty before it reads a line. `dataclasses` takes a millisecond for each, and `msgspec` takes
30 ms to import. Here `__init__` is made on first use, and classes of one shape share its code.
"""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from types import CodeType, FunctionType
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


@cache
def _code_of(source: str) -> CodeType:
    scope: dict[str, Any] = {}
    exec(source, scope)
    code: CodeType = scope["__init__"].__code__
    return code


def _made_init(cls: Any) -> Any:
    """The source calls the fields `f0`, `f1` and so on, and the code then gets their names."""
    names = {f"f{number}": name for number, name in enumerate(cls._record_fields)}
    fields: dict[str, _Field] = dict(zip(names, cls._record_fields.values(), strict=True))
    positional, keywords = (
        [f for f, each in fields.items() if each.init and each.kw_only == by] for by in (False, True)
    )
    body = []
    for f, each in fields.items():
        if each.factory:
            body.append(f"self.{f} = new_{f}()" + f" if {f} is _REQUIRED else {f}" * each.init)
        elif each.init:
            body.append(f"self.{f} = {f}")
    body.append("self.__post_init__()" if hasattr(cls, "__post_init__") else "pass")
    parameters = ", ".join(["self", *positional, *(["*", *keywords] if keywords else [])])
    code = _code_of(f"def __init__({parameters}): {'; '.join(body)}")
    variables, attributes = (
        tuple(names.get(name, name) for name in group) for group in (code.co_varnames, code.co_names)
    )
    scope = {"_REQUIRED": _REQUIRED} | {f"new_{f}": each.factory for f, each in fields.items()}
    init = FunctionType(code.replace(co_varnames=variables, co_names=attributes), scope)
    defaults = {f: each.default for f, each in fields.items() if each.factory or each.default is not _REQUIRED}
    init.__qualname__ = f"{cls.__name__}.__init__"
    init.__defaults__ = tuple(defaults[f] for f in positional if f in defaults)
    init.__kwdefaults__ = {names[f]: defaults[f] for f in keywords if f in defaults}
    return init


def _shown(self: Any) -> str:
    named = (f"{name}={getattr(self, name)!r}" for name, each in self._record_fields.items() if each.init)
    return f"{type(self).__name__}({', '.join(named)})"


def _complete(cls: Any, is_value: bool) -> None:
    fields: dict[str, _Field] = dict(getattr(cls, "_record_fields", {}))
    for name in cls.__annotations__:
        given = vars(cls).get(name, _REQUIRED)
        fields[name] = given if isinstance(given, _Field) else _Field(default=given)
        if given is not _REQUIRED:
            delattr(cls, name)

    def first_init(self: Any, /, *values: Any, **named: Any) -> None:
        cls.__init__ = _made_init(cls)
        cls.__init__(self, *values, **named)

    cls._record_fields, cls.__init__, cls.__repr__ = fields, first_init, _shown
    cls.__match_args__ = tuple(name for name, each in fields.items() if each.init and not each.kw_only)  # type: ignore[misc]
    if is_value and "__eq__" not in vars(cls):
        key = attrgetter(*(name for name, each in fields.items() if each.compare))
        cls.__hash__ = lambda self: hash(key(self))
        cls.__eq__ = lambda self, other: self is other or (type(other) is cls and key(self) == key(other))


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: C) -> C:
    """Equal to one of its class with equal fields. Only mypy forbids a change, which makes it quicker to build."""
    _complete(cls, is_value=True)
    return cls


@dataclass_transform(field_specifiers=(field,))
def mutable_record(cls: C) -> C:
    """Equal only to itself."""
    _complete(cls, is_value=False)
    return cls
