"""Reads a function without the parser, if one with the same *frame* has been read.

A frame is what the parser sees of a function: the header, the ops with regions and all else that has no template, but
without the names of values, the function's own name, and the runs of stamped statements. Its ops are copied as the
reader left them, so all checks and the binding of names are still to come.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import sub

from mlirvec.ir.attributes import StringAttribute
from mlirvec.ir.diagnostics import Diagnostic
from mlirvec.ir.operations import Block, Operation, Region, Successor, Use, Value, WrittenAttribute, WrittenType
from mlirvec.ir.reading.passages import Stamper
from mlirvec.ir.reading.reader import Hidden, Reader
from mlirvec.ir.reading.scopes import NoScopes, Scopes
from mlirvec.ir.reading.templates import ANY_NAME, NAME, Run, shifted
from mlirvec.ir.reading.types import Aliases
from mlirvec.ir.schema.rows import Row
from mlirvec.syntax.boundaries import plain_name_span
from mlirvec.syntax.pieces import STAND_IN, parse_tolerantly
from mlirvec.syntax.source import Span

_ANY_SYMBOL = b"f"
_LARGEST = 1 << 16
_MOST_BYTES = 1 << 20
"""Of the texts of all frames that are kept. Their ops take about 45 times as much."""

Shape = tuple[bytes, ...]
"""A function's text before its name, and between that and each run, with `ANY_NAME` for each value's name."""


class _PlaceOfRun(Operation):
    __slots__ = ()


@dataclass(eq=False, slots=True)
class Frame:
    """A *hole* is a place for a name or a run. The first is for the function's name."""

    function: Operation
    long_spans: Sequence[Span]
    holes: Mapping[int, int]
    """The number of each hole, by its start."""
    ends: Sequence[int]
    widths: Sequence[int]


class Filling:
    """Puts one function's names and runs into a frame."""

    __slots__ = ("_frame", "_names", "_place", "_runs", "_scopes", "_stamper")

    def __init__(self, frame: Frame, names: Sequence[bytes], runs: Sequence[Run]) -> None:
        """`names` has the text for each hole."""
        self._frame, self._names, self._runs = frame, names, iter(runs)
        shifts = list(accumulate(map(sub, map(len, names), frame.widths), initial=0))
        self._place = partial(shifted, frame.ends, shifts)

    @property
    def long_spans(self) -> list[Span]:
        return list(map(self._place, self._frame.long_spans))

    def read(self, root: Operation, scopes: Scopes, stamper: Stamper) -> None:
        """Does what a `Reader` would do with the function's tree."""
        self._scopes, self._stamper = scopes, stamper
        function = self._frame.function
        root.regions.append(region := Region(root, "body", self._place(function.span)))
        region.blocks.append(block := Block(region, "", (0, 1)))
        self._operation(function, block)
        attributes = block.ops[0].attributes
        name = StringAttribute(self._names[0].decode())
        attributes["sym_name"] = WrittenAttribute(name, attributes["sym_name"].span)

    def _name(self, span: Span) -> str:
        return self._names[self._frame.holes[span[0]]].decode()

    def _region(self, model: Region, op: Operation) -> None:
        scopes, place = self._scopes, self._place
        op.regions.append(region := Region(op, model.field, place(model.span)))
        scopes.enter(region)
        for model_block in model.blocks:
            region.blocks.append(block := Block(region, model_block.label, place(model_block.span)))
            for argument in model_block.arguments:
                block.arguments.append(value := Value(self._name(argument.span), place(argument.span), argument.type))
                scopes.define(value.name, [value])
            for inner in model_block.ops:
                if type(inner) is _PlaceOfRun:
                    self._stamper.add(next(self._runs), block, scopes)
                else:
                    self._operation(inner, block)
        scopes.leave()

    def _operation(self, model: Operation, block: Block) -> None:
        place = self._place
        block.ops.append(op := Operation(model.name, model.row, place(model.span), place(model.name_span)))
        op.block, op.generic, op.annotation = block, model.generic, model.annotation and place(model.annotation)
        for type_, span in model.written:
            op.written.append(WrittenType(type_, place(span)))
        for name, (attribute, span) in model.attributes.items():
            op.attributes[name] = WrittenAttribute(attribute, place(span))
        for name, span in model.spans.items():
            op.spans[name] = place(span)
        for successor in model.successors:
            op.successors.append(Successor(successor.label, place(successor.span)))
        for group, uses in model.operands.items():
            op.operands[group] = [self._use(use, op) for use in uses]
        for region in model.regions:
            self._region(region, op)
        if model.results:
            self._results(model, op)

    def _use(self, model: Use, op: Operation) -> Use:
        use = Use(self._name(model.span), model.number, self._place(model.span))
        use.type, use.type_span = model.type, model.type_span and self._place(model.type_span)
        self._scopes.use(use, op)
        return use

    def _results(self, model: Operation, op: Operation) -> None:
        for value in model.results:
            name = self._name(value.span) + value.name[len(ANY_NAME) :]
            op.results.append(Value(name, self._place(value.span), op=op))
        self._scopes.define_results(op)


def _keep_place(start: int, block: Block, _: Scopes) -> None:
    span = start, start + len(STAND_IN)
    block.ops.append(_PlaceOfRun("", None, span, span))


class Frames:
    """Those under one set of aliases."""

    def __init__(self, rows: Mapping[str, Row], aliases: Aliases) -> None:
        self._rows = rows
        self._aliases = aliases
        self._known: dict[Shape, Frame | None] = {}
        self._size = 0

    def filling(self, text: bytes, runs: Sequence[Run]) -> Filling | None:
        """Gives None for a function that only the parser can read."""
        if (symbol := plain_name_span(text)) is None:
            return None
        gaps, names, reached = [text[: symbol[0]]], [text[symbol[0] : symbol[1]]], symbol[1]
        size = 0
        for start, end in [*[run.span for run in runs], (len(text), len(text))]:
            if (size := size + start - reached) > _LARGEST:
                return None
            parts = NAME.split(text[reached:start])
            gaps.append(ANY_NAME.join(parts[::2]))
            names += parts[1::2]
            names.append(text[start:end])
            reached = end
        if (shape := tuple(gaps)) not in self._known:
            if self._size + size > _MOST_BYTES:
                self._known, self._size = {}, 0
            self._known[shape] = self._learn(shape)
            self._size += size
        return Filling(frame, names, runs) if (frame := self._known.get(shape)) else None

    def _learn(self, shape: Shape) -> Frame | None:
        text = shape[0] + _ANY_SYMBOL + STAND_IN.join(shape[1:])
        tree = parse_tolerantly(text, [(0, len(text))], recovers=False).root
        if tree is None or tree.named_child_count != 1 or (node := tree.named_children[0]).end_byte != len(text):
            return None
        symbol = len(shape[0]), len(shape[0]) + len(_ANY_SYMBOL)
        ends = accumulate([len(gap) + len(STAND_IN) for gap in shape[1:-1]], initial=symbol[1])
        runs = [(end - len(STAND_IN), end) for end in ends][1:]
        faults, scopes = list[Diagnostic](), NoScopes()
        hidden: Hidden = {start: partial(_keep_place, start) for start, _ in runs}
        reader = Reader(self._rows, self._aliases, faults.append, scopes, hidden)
        function = reader.read_operation(node, None)
        names = [found.span() for found in NAME.finditer(text)]
        if faults or hidden or scopes.was_asked or not _has_only_holes(function, symbol, names):
            return None
        spans = sorted([symbol, *names, *runs])
        holes = {start: number for number, (start, _) in enumerate(spans)}
        return Frame(
            function, reader.long_spans, holes, [end for _, end in spans], [end - start for start, end in spans]
        )


def _has_only_holes(function: Operation, symbol: Span, names: Sequence[Span]) -> bool:
    """Whether it is a sound function with that symbol, in which all that looks like a name is one."""
    written, named = function.attributes.get("sym_name"), set[int]()
    if not (written and written.span == (symbol[0] - 1, symbol[1]) and function.row and function.row.isolated):
        return False
    for op in function.walk():
        if op.broken:
            return False
        if type(op) is not _PlaceOfRun:
            named.update([use.span[0] for use in op.uses()], [value.span[0] for value in op.defined_values()])
    return named == {start for start, _ in names}
