"""What can be folded: the passes of a log, regions, attributes over several lines, and runs of comments."""

import re
from dataclasses import dataclass

from mlirvec.ide.navigation.passes import dump_spans
from mlirvec.ir.program.program import Program
from mlirvec.syntax.outline import with_line_feeds

# Any other line is passed in one step, since it may be megabytes long.
_COMMENT_RUN = re.compile(rb"(?P<run>(?:[ \t]*//(?! -----(?!-))[^\n]*+(?:\n|\Z)){2,})|[^\n]*+\n?")


@dataclass(frozen=True, slots=True, order=True)
class Fold:
    first_line: int
    last_line: int
    is_comment: bool = False


def folds(program: Program) -> list[Fold]:
    source = program.source
    found = [
        Fold(source.line_of(run.start()), source.line_of(run.end() - 1), is_comment=True)
        for run in _COMMENT_RUN.finditer(with_line_feeds(source.text))
        if run.lastgroup
    ]
    found += (Fold(source.line_of(start), source.line_of(end - 1)) for start, end in dump_spans(program))
    for _, placed in program.units():
        for start, end in map(placed.to_file, placed.digest.long_spans):
            # The closing line stays in view, since it may go on with `else {` or a type.
            found.append(Fold(source.line_of(start), source.line_of(end - 1) - 1))
    return sorted({fold for fold in found if fold.last_line > fold.first_line})
