"""The part of the Itanium C++ ABI's mangling that clang uses for OpenCL C's built-ins."""

import re
from collections.abc import Sequence

from mlirvec.dialects.device_functions.overloads import CType

_CODES = {
    "bool": "b", "char": "c", "uchar": "h", "short": "s", "ushort": "t", "int": "i", "uint": "j", "long": "l",
    "ulong": "m", "half": "Dh", "float": "f", "double": "d", "void": "v",
}  # fmt: skip
# Other front ends write `signed char` and `_Float16`.
_SCALARS = {code: name for name, code in _CODES.items()} | {"a": "char", "DF16_": "half"}
_SPIR_SPACES = {"global": "U3AS1", "constant": "U3AS2", "local": "U3AS3", "generic": "U3AS4", "private": ""}
# AMDGPU numbers private memory 5, and targets without address spaces use names.
_SPACES = (
    {code: name for name, code in _SPIR_SPACES.items()}
    | {"U3AS5": "private", "U3AS0": "generic"}
    | {f"U{len(name) + 2}CL{name}": name for name in _SPIR_SPACES}
)
_QUALIFIERS = {"": "", "const": "K", "volatile": "V", "const volatile": "VK"}
_ATOMIC = "U7_Atomic"
_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_SOURCE_NAME = re.compile(r"[1-9]\d{0,2}")


def mangle(name: str, parameters: Sequence[CType]) -> str:
    """The function's symbol on the target `spir64`."""
    seen: list[CType | tuple[CType]] = []

    def once(key: CType | tuple[CType], prefix: str, inner: CType | tuple[CType] | None) -> str:
        if key in seen:
            return f"S{_DIGITS[seen.index(key) - 1] if seen.index(key) else ''}_"
        text = prefix + (encode(inner) if inner else "")
        seen.append(key)
        return text

    def encode(key: CType | tuple[CType]) -> str:
        # A pointer in a tuple stands for what it points to, with its space and qualifier.
        if not isinstance(key, CType):
            scalar, lanes, space, qualifier = key[0]
            return once(key, _SPIR_SPACES[space] + _QUALIFIERS[qualifier], CType(scalar, lanes))
        if key.space:
            return once(key, "P", (key,))
        if key.lanes > 1:
            return once(key, f"Dv{key.lanes}_", CType(key.scalar))
        if key.scalar.startswith("atomic_"):
            return once(key, _ATOMIC, CType(key.scalar.removeprefix("atomic_")))
        if code := _CODES.get("ulong" if key.scalar == "size_t" else key.scalar):
            return code
        word = f"ocl_{key.scalar[:-2]}" if key.scalar.endswith("_t") else key.scalar
        return once(key, f"{len(word)}{word}", None)

    return f"_Z{len(name)}{name}{''.join(map(encode, parameters)) or 'v'}"


class _Demangler:
    """Raises ValueError on anything that no built-in has."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self._seen: list[CType] = []

    def _take(self, pattern: str | re.Pattern[str]) -> str:
        match = re.match(pattern, self.rest)
        self.rest = self.rest[match.end() :] if match else self.rest
        return match[0] if match else ""

    def name(self) -> str:
        length = int(self._take(_SOURCE_NAME))
        if not (word := self._take(rf"(?a)\w{{{length}}}")):
            raise ValueError
        return word

    def _note(self, type_: CType) -> CType:
        self._seen.append(type_)
        return type_

    def type(self) -> CType:
        if reference := self._take("S[0-9A-Z]?_"):
            position = _DIGITS.index(reference[1]) + 1 if len(reference) > 2 else 0
            if position >= len(self._seen):
                raise ValueError
            return self._seen[position]
        if self._take("P"):
            space, qualifier = self._take("|".join(filter(None, _SPACES))), self._take("V?K?")
            word = next(word for word, code in _QUALIFIERS.items() if code == qualifier)
            # The qualified type and the pointer count as one each, even in a space that has no letters.
            return self._note(self._note(self.type()._replace(space=_SPACES[space], qualifier=word)))
        if vector := self._take(r"Dv[1-9]\d{0,3}_"):
            return self._note(CType(self._scalar(), int(vector[2:-1])))
        if self._take(_ATOMIC):
            return self._note(CType(f"atomic_{self._scalar()}"))
        if self.rest[:1].isdigit():
            word = self.name()
            return self._note(CType(f"{word[4:]}_t" if word.startswith("ocl_") else word))
        return CType(self._scalar())

    def _scalar(self) -> str:
        if not (code := self._take("|".join(_SCALARS))):
            raise ValueError
        return _SCALARS[code]


def demangle(symbol: str) -> tuple[str, tuple[CType, ...]] | None:
    """The name and the parameters. None if it is not mangled, or uses more of C++ than OpenCL C has."""
    if not symbol.startswith("_Z") or len(symbol) > 200:
        return None
    demangler = _Demangler(symbol[2:])
    parameters: list[CType] = []
    try:
        name = demangler.name()
        while demangler.rest or not parameters:
            parameters.append(demangler.type())
    except ValueError:
        return None
    return name, () if parameters == [CType("void")] else tuple(parameters)
