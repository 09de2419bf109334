"""Lowerings of `ub`."""

from typing import Any

from mlirvec.lowering.core.registry import lowers
from mlirvec.lowering.core.site import CodeSite


@lowers("ub.poison")
def _poison(site: CodeSite) -> Any:
    return site.types.assemble(site.code, site.types.slots(site.result_types), site.result_types)[0]


@lowers("ub.unreachable")
def _unreachable(site: CodeSite) -> None:
    if site.on_host:
        site.code.call("@llvm.trap", None)
    site.code.do("unreachable")
