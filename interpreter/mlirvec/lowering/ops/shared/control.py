"""What the lowerings of the terminators and loops of all dialects do alike."""

from collections.abc import Sequence
from typing import Any

from mlirvec.lowering.core.site import CodeSite


def yield_all(site: CodeSite, values: list[Any]) -> list[Any]:
    return values


def yield_each(site: CodeSite, *values: Any) -> Sequence[Any]:
    return values


def note_serial(site: CodeSite) -> None:
    if not site.on_host:
        site.note(f"{site.op.name} is shown as plain loops in one thread, since nothing has mapped it to a grid")
