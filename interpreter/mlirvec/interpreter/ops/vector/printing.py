"""The evaluator of `vector.print`."""

from mlirvec.interpreter.core.registry import evaluates
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.io.printing import BYTES_PER_PRINTED_LANE, show
from mlirvec.numerics.lanes import Lanes

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


@evaluates("vector.print")
def _print(site: Site, source: Lanes | None) -> None:
    if site["stringLiteral"] is not None:
        site.machine.write(site["stringLiteral"])
        return
    site.machine.heap.check_size(source.shape if source else (), BYTES_PER_PRINTED_LANE)
    if source:
        site.machine.note_printed(site.op, source)
    text = "" if source is None else show(source, site.op.type("source"), site.machine.settings.as_hex)
    site.machine.write(text + _PUNCTUATION[site["punctuation"]])
