"""Why a run stops."""

from mlirvec.ir.operations import Operation


class Fault(Exception):
    """The machine fills in where it happened."""

    code = ""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.op: Operation | None = None
        self.callers: list[Operation] = []
        """The calls that led there, innermost first."""
        self.notes: list[tuple[str, Operation | None]] = []
        """What else the user should know, each perhaps at another op."""
        self.names_thread = False
        self.thread: int | None = None
        """In a launch, the serial of the thread that the message names."""


class UndefinedBehaviour(Fault):
    code = "undefined-behaviour"


class DataRace(UndefinedBehaviour):
    code = "data-race"


class AssertionFailed(Fault):
    code = "assertion-failed"


class CannotRun(Fault):
    """A limit of this interpreter, not a fault of the program."""

    code = "cannot-run"


class LimitReached(Fault):
    code = "limit-reached"


class Interrupted(Fault):
    code = "interrupted"
