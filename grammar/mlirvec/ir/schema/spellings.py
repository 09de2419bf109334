"""Forms of an op that belong to other MLIR releases than 22, and the means to rewrite the old ones."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from mlirvec.ir.diagnostics import Diagnostic, Edit
from mlirvec.ir.operations import Operation
from mlirvec.syntax.source import Span

INLINE_PROPERTY = "inline property"
"""The key in an op's `spans` of the first of its own attributes that stands outside the dictionary."""


@lru_cache(maxsize=1)
def _value_names(text: bytes) -> frozenset[bytes]:
    return frozenset(re.findall(rb"%[\w$.-]+", text))


class OpText:
    """The source around one op, for building its replacement."""

    def __init__(self, op: Operation, text: bytes) -> None:
        self.op = op
        self._text = text

    def at(self, span: Span) -> str:
        return self._text[span[0] : span[1]].decode(errors="surrogateescape")

    def operand(self, group: str) -> str:
        return self.at(self.op.operands[group][0].span)

    def type(self, group: str) -> str:
        """The group's type as it is written, so that an alias stays."""
        span = self.op.spans.get(group)
        stated = span is not None and (self.op.type(group), span) in self.op.written
        return self.at(span) if span and stated else str(self.op.type(group))

    def fresh(self, role: str) -> str:
        """A value name that the function does not have."""
        own = self.op.results[0].name if self.op.results else ""
        name = "%" + re.sub(r"^(?=\d)", "v", re.sub(r"\W", "_", own[1:]) or str(self.op.span[0])) + f"_{role}"
        while name.encode() in _value_names(self._text):
            name += "_"
        return name

    def before(self, *statements: str) -> Edit:
        """New ops above this one, in its indent."""
        outermost = self.op.parent if self.op.parent and self.op.parent.kind == "vector.mask" else self.op
        start = outermost.span[0]
        return Edit((start, start), "".join(f"{statement}\n{self.indent(start)}" for statement in statements))

    def indent(self, offset: int) -> str:
        line = self._text[self._text.rfind(b"\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip())].decode()

    def whole_lines(self, span: Span) -> Span:
        """The span with its indent and line end, if nothing else is on its lines."""
        start, end = self._text.rfind(b"\n", 0, span[0]) + 1, self._text.find(b"\n", span[1]) + 1
        return (start, end) if end and not (self._text[start : span[0]] + self._text[span[1] : end]).strip() else span

    def rename(self, name: str) -> Edit:
        return Edit(self.op.name_span, f'"{name}"' if self.op.generic else name)

    def rewrite(self, text: str) -> Edit:
        """Replaces the op from its name to its last type. Comments inside it move in front of the new text."""
        assert self.op.annotation
        span = (self.op.name_span[0], self.op.annotation[1])
        comments = [match[1] for match in re.finditer(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*)', self.at(span)) if match[1]]
        return Edit(span, "".join(self.before(comment).text for comment in comments) + text)

    def substitute(self, span: Span, pattern: str, replacement: str) -> list[Edit]:
        """One edit for each match inside the span."""
        found = re.compile(pattern.encode()).finditer(self._text, *span)
        return [Edit(match.span(), match.expand(replacement.encode()).decode()) for match in found]


Spelling = Callable[[Operation, OpText], Diagnostic | None]


def old(version: int, what: str, advice: str, span: Span, fix: Sequence[Edit] = ()) -> Diagnostic:
    """`version` is the first that rejects the spelling."""
    message = f"{what} went away in MLIR {version}; {advice}"
    return Diagnostic("deprecated", message, span, "warning", fix=tuple(fix), removed_in=version)


def newer(what: str, span: Span) -> Diagnostic:
    return Diagnostic("newer-mlir", f"{what} needs an MLIR newer than 22", span, "info")


def renamed(version: int, *names: str) -> Spelling:
    """Finds the old names of an op that changed nothing else."""

    def find(op: Operation, text: OpText) -> Diagnostic | None:
        if op.name not in names:
            return None
        return old(version, op.name, f"it is {op.kind} now", op.name_span, [text.rename(op.kind)])

    return find


def newer_op(op: Operation, text: OpText) -> Diagnostic:
    return newer(op.name, op.name_span)


def inline_property(op: Operation, text: OpText) -> Diagnostic:
    span = op.spans[INLINE_PROPERTY]
    return newer(f"'{re.split('[^A-Za-z0-9_]', text.at(span))[0]}' outside the dictionary", span)


def newer_attribute(*names: str) -> Spelling:
    def find(op: Operation, text: OpText) -> Diagnostic | None:
        name = next((name for name in names if name in op.attributes), None)
        return newer(f"'{text.at(op.locate(name))}' on {op.name}", op.locate(name)) if name else None

    return find
