"""The lowering of `vector.print`, which calls out of the program."""

from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.representation import Rows
from mlirvec.lowering.core.requests import call_back
from mlirvec.lowering.core.site import CodeSite


@lowers("vector.print")
def _print(site: CodeSite, source: Rows | None) -> None:
    if not site.on_host:
        site.note("a GPU cannot print by itself; vector.print is shown as a call that gets the value on the stack")
    call_back(site, [source] if source else [], site.op.types["source"], [])
