"""Records behave as dataclasses do."""

import copy
import dataclasses
import pickle
from functools import partial

import pytest

from mlirvec.ir.types import F32, MemRefType
from mlirvec.syntax import records

KINDS = {
    "records": (records.record, records.mutable_record, records.field, records.replace),
    "dataclasses": (partial(dataclasses.dataclass, frozen=True), partial(dataclasses.dataclass, eq=False), dataclasses.field, dataclasses.replace),
}  # fmt: skip
both = pytest.mark.parametrize(("record", "mutable", "field", "replace"), KINDS.values(), ids=KINDS)


@both
def test_values(record, mutable, field, replace):
    @record
    class Base:
        size: int
        remark: str = field(default="", compare=False)
        ranked: bool = field(default=True, kw_only=True)

    @record
    class Derived(Base):
        extra: int = 7

    assert Base(1, "a") == Base(1, "b") and len({Base(1, "a"), Base(1, "b"), Base(2)}) == 2
    assert Base(1) != Base(1, ranked=False) and Base(1) != Derived(1) and Base(1) != (1, "", True)
    changed = replace(Derived(1, "a", 2, ranked=False), size=5)
    assert (changed.size, changed.remark, changed.extra, changed.ranked) == (5, "a", 2, False)
    assert repr(changed).endswith("Derived(size=5, remark='a', ranked=False, extra=2)")
    assert Derived.__match_args__ == ("size", "remark", "extra")
    for wrong in (lambda: Base(), lambda: Base(1, "", True), lambda: replace(changed, colour=1)):
        with pytest.raises(TypeError):
            wrong()


@both
def test_mutable_ones(record, mutable, field, replace):
    @mutable
    class Tally:
        items: list = field(default_factory=list)
        seen: dict = field(init=False, default_factory=dict)
        count: int = field(init=False)

        def __post_init__(self):
            self.count = len(self.items)

    first, second = Tally(), Tally()
    first.items.append(1)
    assert (second.items, second.seen, Tally([1, 2]).count, replace(first).count) == ([], {}, 2, 1)
    assert Tally() != Tally()


def test_they_cross_processes():
    type_ = MemRefType((2, None), F32, ranked=False)
    assert pickle.loads(pickle.dumps(type_)) == copy.deepcopy(type_) == type_
