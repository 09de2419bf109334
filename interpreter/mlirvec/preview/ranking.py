"""Merges remarks that say the same, and puts the costliest first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mlirvec.preview.records import Remark


def merged(remarks: Sequence[Remark]) -> Remark:
    """Gives the first, as a remark about the ops of all."""
    first = remarks[0]
    others = {place for remark in remarks for place in remark.places} - {first.places[0]}
    return replace(first, also=tuple(sorted(others)), cost=sum(remark.cost for remark in remarks))


def ranked(remarks: Iterable[Remark]) -> tuple[Remark, ...]:
    """A spill goes first, since it turns a register into memory. Remarks that are no warnings follow the text."""
    same = defaultdict(list)
    for remark in sorted(remarks, key=lambda remark: remark.places[0]):
        same[remark.code, remark.severity, remark.message].append(remark)

    def rank(remark: Remark) -> tuple[bool, bool, int]:
        is_warning = remark.severity != "info"
        return not is_warning, remark.code != "spill", -remark.cost if is_warning else 0

    return tuple(sorted(map(merged, same.values()), key=rank))
