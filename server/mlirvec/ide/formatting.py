"""Indents lines by the regions around them. Nothing else changes, so every comment stays."""

from bisect import bisect_left
from collections.abc import Iterator

from mlirvec.ir.diagnostics import Edit
from mlirvec.ir.program.program import Program
from mlirvec.syntax.source import Span


def _anchors(program: Program) -> Iterator[tuple[int, int]]:
    """Yields where each op, label and closing brace starts, and its depth in regions."""
    regions: list[Span] = []
    starts: list[tuple[int, int]] = []
    for _, placed in program.units():
        for op in list(placed.unit.root.walk())[1:]:
            starts.append((placed.piece.to_file(op.span[0]), 0))
            for region in op.regions:
                regions.append(placed.to_file(region.span))
                # A label hangs out of its region, and so does the closing brace.
                starts += [(placed.piece.to_file(block.span[0]), -1) for block in region.blocks if block.label]
                starts.append((regions[-1][1] - 1, -1))
    openings, closings = sorted(start for start, _ in regions), sorted(end - 1 for _, end in regions)
    for offset, shift in starts:
        yield offset, bisect_left(openings, offset) - bisect_left(closings, offset) + shift


def indentation_edits(program: Program, unit: str) -> list[Edit]:
    """Indents each line by its regions, with `unit` for each level.

    A text with a syntax error is left alone, since its indent may be all that shows where a region ends.
    """
    if any(found.code in ("syntax", "too-deep") for _, placed in program.units() for found in placed.unit.diagnostics):
        return []
    source, depths, edits = program.source, dict(_anchors(program)), []
    comments: list[Span] = []
    # A line that continues an op keeps its place relative to the op's first line.
    old_indent = new_indent = b""

    def indent(span: Span, text: bytes) -> None:
        if source.text[span[0] : span[1]] != text:
            edits.append(Edit(span, text.decode()))

    for number in range(source.line_count):
        line, start = source.line(number), source.offset(number, 0)
        content = line.lstrip(b" \t")
        span = (start, start + len(line) - len(content))
        if content.startswith(b"//") and not content.startswith(b"// -----"):
            comments.append(span)
        elif content:
            written = line[: span[1] - start]
            if span[1] in depths:
                old_indent, new_indent = written, unit.encode() * depths[span[1]]
            elif content.startswith((b"// -----", b"{-#")) or not written.startswith(old_indent):
                old_indent = new_indent = b""
            wanted = new_indent + written[len(old_indent) :]
            for comment in comments:
                indent(comment, wanted + unit.encode() * (content.startswith(b"}") and span[1] in depths))
            comments.clear()
            indent(span, wanted)
    return edits
