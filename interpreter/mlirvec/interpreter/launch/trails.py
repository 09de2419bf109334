"""Where a thread is in its run: in which calls, and in which iteration of each loop."""

from mlirvec.ir.operations import Operation


class _Level:
    __slots__ = ("last", "visits")

    def __init__(self) -> None:
        self.last: Operation | None = None
        """The op of this region that was entered last."""
        self.visits = 0


class Trail:
    def __init__(self) -> None:
        self._levels = [_Level()]

    def enter(self, op: Operation) -> None:
        """A call, or one run of one of the op's regions."""
        level = self._levels[-1]
        level.last, level.visits = op, level.visits + 1 if level.last is op else 0
        self._levels.append(_Level())

    def leave(self) -> None:
        self._levels.pop()

    def jump(self) -> None:
        """Iterations of a loop that is made of branches are not told apart."""
        self._levels[-1].last = None

    def place_of(self, op: Operation) -> tuple[tuple[int, int], ...]:
        """For an op that is running. An earlier place compares as smaller."""
        outer = ((level.last.span[0], level.visits) for level in self._levels[:-1] if level.last)
        return (*outer, (op.span[0], 0))

    def calls(self) -> list[Operation]:
        """The innermost first."""
        return [level.last for level in reversed(self._levels[:-1]) if level.last and not level.last.regions]
